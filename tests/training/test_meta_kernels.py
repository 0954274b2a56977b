"""The command line's short import of torch is made whole before anything can miss a part."""

import subprocess
import sys

SCRIPT = """
import sys
from xlnn.common.meta_kernels import defer_meta_kernels
defer_meta_kernels()
import torch
print("torch._refs" in sys.modules)

from xlnn.training.own_module.build import build
build(torch.nn.Linear, 3, 1)
print(sys.modules["torch._meta_registrations"].__file__ is not None)
print(list(torch.linalg.cholesky(torch.eye(3, device="meta")).shape))
"""


def test_meta_kernels_are_put_off_until_a_module_of_the_users_is_built():
    printed = subprocess.check_output([sys.executable, "-c", SCRIPT], text=True)

    assert printed.splitlines() == ["False", "True", "[3, 3]"]
