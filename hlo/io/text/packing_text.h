// The attributes that say how the factors of a dot-general are packed.

#ifndef HLO_IO_TEXT_PACKING_TEXT_H_
#define HLO_IO_TEXT_PACKING_TEXT_H_

#include <string>

#include "hlo/attributes.h"
#include "hlo/io/text/scanner.h"

namespace hlocheck {

// {lhs={scale_idx=2 zero_idx=3 strides=0x4 steps=0x2 block_sizes=1x4}}
BlockScaling ReadBlockScaling(Scanner& in);
std::string PrintBlockScaling(const BlockScaling& scaling);

// {rhs={sparsity=1x4 dimension=0 stride=1 idx=2}}
Sparsity ReadSparsity(Scanner& in);
std::string PrintSparsity(const Sparsity& sparsity);

}  // namespace hlocheck

#endif  // HLO_IO_TEXT_PACKING_TEXT_H_
