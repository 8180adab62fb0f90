"""Hold that no modules import each other in a circle, late imports included, and that features keep their order."""

import graphlib
import sys

import grimp

from openclaw_cli.runtime.features import FEATURES

PACKAGE = "openclaw_cli"


def problems(graph):
    # The package's own `main` loads the command line, and is imported only for its version.
    modules = graph.modules - {PACKAGE}
    try:
        graphlib.TopologicalSorter({each: graph.find_modules_directly_imported_by(each) for each in modules}).prepare()
    except graphlib.CycleError as error:
        yield f"These import each other in a circle: {' <- '.join(error.args[1])}"
    ordered = [f"{PACKAGE}.features.{each.name}" for each in FEATURES]
    for missing in graph.find_children(f"{PACKAGE}.features") - set(ordered):
        yield f"{missing} is not in the table of features."
    for position, earlier in enumerate(ordered):
        for later in ordered[position + 1 :]:
            if graph.direct_import_exists(importer=earlier, imported=later, as_packages=True):
                yield f"{earlier} imports {later}, which comes after it in the table of features."


if __name__ == "__main__":
    sys.exit("\n".join(problems(grimp.build_graph(PACKAGE, cache_dir=None))) or 0)
