"""Score a few-view PNN with other galleries, to show whether objects with many views draw others' queries.

python benchmarks/gallery_balance.py RUN DATA
"""

import argparse

import numpy as np

from viewgen.configs import with_changes
from viewgen.data import SplitRule, read, split_views
from viewgen.data.loading import prepare_views
from viewgen.enrolment import enrolled
from viewgen.inference import answer
from viewgen.models.pose import image_encoder
from viewgen.runs import open_run


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("run")
    parser.add_argument("data")
    arguments = parser.parse_args()
    run = open_run(arguments.run)
    views = prepare_views(read(arguments.data), run.preparation)
    split = split_views(views, with_changes(SplitRule(), run.record["split"]))
    known = ~np.isin(views.azimuths, views.azimuths[split.test])
    encoder = image_encoder(run.model)

    def accuracy(gallery, rows):
        return f"{answer(*gallery, views, rows).accuracy:.2%}"

    balanced = enrolled(encoder, [], views, np.flatnonzero(known))
    print(f"every object enrolled from the known azimuths alone: {accuracy(balanced, split.test)}")

    # Half of the limited objects get every second azimuth too, and all are tested on the azimuths between.
    many = np.isin(views.instances, np.unique(views.instances[split.test])[::2])[split.test]
    extra = np.isin(views.azimuths, np.unique(views.azimuths)[::2])[split.test]
    mixed = enrolled(run.model, run.classes, views, split.test[many & extra])
    for name, gallery in (("as trained", (run.model, run.classes)), ("after enrolling more views of half", mixed)):
        halves = [accuracy(gallery, split.test[half & ~extra]) for half in (many, ~many)]
        print(f"{name}: {halves[0]} for that half, {halves[1]} for the other")


if __name__ == "__main__":
    main()
