"""Train a PNN on four views of every second object, and see what `--reject` keeps and turns away.

python benchmarks/rejection.py COIL20
"""

import argparse
import tempfile

import numpy as np

from viewgen import using
from viewgen.data import SplitRule, read, split_views
from viewgen.experiment import train
from viewgen.recipes import pnn

FOUR_VIEWS = SplitRule("few-view", 0, (0, 18, 36, 54))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("coil20")
    views = read(parser.parse_args().coil20)
    is_own = np.isin(views.labels, views.classes[::2])
    own, strangers = views[is_own], views[~is_own]
    with tempfile.TemporaryDirectory() as folder:
        run = train(pnn.RECIPE, own, folder, split=FOUR_VIEWS)
    kept, admitted = (
        np.mean([prediction.known for prediction in using.predict(run, each)])
        for each in (own[split_views(own, FOUR_VIEWS).test], strangers)
    )
    print(f"keeps {kept:.1%} of its own objects' new views, and turns away {1 - admitted:.1%} of the strangers'")


if __name__ == "__main__":
    main()
