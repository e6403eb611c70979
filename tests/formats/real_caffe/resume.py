"""Has real Caffe resume a solver from a state and run to its end, and saves the variables.

Usage: resume.py SOLVER STATE RESULT.npz
"""

import sys

import caffe
import numpy as np
from record import STEPS, variables


def main(solver_file, state, result):
    solver = caffe.get_solver(solver_file)
    solver.restore(state)
    solver.step(STEPS - solver.iter)
    np.savez(result, **{variable: blob.data for variable, _, _, blob in variables(solver.net)})


if __name__ == "__main__":
    main(*sys.argv[1:])
