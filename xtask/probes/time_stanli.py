"""Usage: time_stanli.py TIMER MODE MODEL DATA POINT. The timer calls stanli's C interface, so Python costs it nothing."""

import ctypes
import os
import sys
from pathlib import Path

import stanli

timer, mode, program, data, point = sys.argv[1:]
model = stanli.Model(stan_file=program, data=Path(data).read_text(encoding="utf-8-sig"), fast_math=mode == "fast")
handle = ctypes.c_void_p(model._m)
sys.exit(ctypes.CDLL(timer).report(stanli._lib.stanli_grad, handle, model.n_unconstrained, os.fsencode(point)))
