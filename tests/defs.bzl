"""Rules for the end-to-end tests."""

def python_test(name, data = [], env_inherit = [], jax = [], **kwargs):
    """Runs pytest on NAME.py, with the binary at hand.

    Args:
      name: the test.
      data: other files that it reads.
      env_inherit: the variables that it reads.
      jax: the versions in jax_versions/ to run it on, each as a target NAME_VERSION.
          With none, it has the toolchain's Python.
      **kwargs: for sh_test.
    """
    common = dict(
        srcs = ["pytest.sh"],
        data = data + [name + ".py", "conftest.py", "//cli:hlocheck", "//golden", "@env//:bin/python3"],
        **kwargs
    )
    file = "$(rootpath %s.py)" % name
    if not jax:
        native.sh_test(name = name, args = ["$(rootpath @env//:bin/python3)", file], env_inherit = env_inherit, **common)
        return
    for version in jax:
        variable = "HLOCHECK_%s_PYTHON" % version.upper()
        native.sh_test(name = name + "_" + version, args = [variable, file], env_inherit = env_inherit + [variable], **common)
    native.test_suite(name = name, tests = [name + "_" + version for version in jax])

BOTH = ["oldest", "newest"]
