"""Time every feature at three sizes beside its peers, and print the tables."""

import argparse
import json
import sys
from collections.abc import Callable
from pathlib import Path

from ..rows import Measurement
from ..runner import CACHE, disagreements
from .cases import OURS, Case
from .families import all_families
from .table import Line, markdown, worst
from .trial import Server, Trial

PEERS = CACHE.with_name("survey.json")


def peer_at_its_best(server: Server, case: Case, size: object) -> Trial:
    """Small work is often faster on one core, so a peer gets the better of one and all."""
    on_all, on_one = server.run(case.id, size), server.run(case.id, size, one_core=True)
    on_all.first_call = min(on_all.first_call, on_one.first_call)
    on_all.later_calls = min(on_all.later_calls, on_one.later_calls)
    return on_all


def survey(case: Case, server: Callable[[str], Server], kept: dict, only_ours: bool) -> Line:
    """One case's figures. The peers' are also put in `kept`, for a later `--only-ours`."""
    line = Line(case)
    for size in case.sizes:
        ours, peers = server(OURS).run(case.id, size), {}
        for name in case.peers:
            key = f"{case.id} {size} {name}"
            if not (only_ours and key in kept):
                theirs = peer_at_its_best(server(name), case, size)
                kept[key] = vars(theirs) | {"numbers": None}
                sides = (Measurement([], {"the result": x.numbers}) for x in (ours, theirs))
                faults = disagreements(*sides, {"the result": case.tolerance})
                line.faults += [f"{case.id} at {size}, {name}: {fault}" for fault in faults]
            peers[name] = Trial(**kept[key])
        line.ours.append(ours)
        line.peers.append(peers)
    return line


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.survey", description=__doc__)
    add = parser.add_argument
    add("names", nargs="*", help="cases (hessian.eager), features (hessian) or families")
    add("--list", action="store_true", help="name the cases, and run nothing")
    add("--only-ours", action="store_true", help="reuse the peers' last times; for tuning")
    add("--markdown", type=Path, metavar="FILE", help="also write the tables here")
    options = parser.parse_args()

    chosen, known = {}, set()
    for family in all_families():
        for case in family.CASES:
            names = {case.id, case.id.partition(".")[0], family.__name__.rpartition(".")[2]}
            known |= names
            if not options.names or names.intersection(options.names):
                chosen.setdefault(family, []).append(case)
    if unknown := set(options.names) - known:
        parser.error(f"nothing is called {min(unknown)}: --list names the cases")
    if options.list:
        print("\n".join(f"{x.id:28} {x.title}" for cases in chosen.values() for x in cases))
        return 0

    kept = json.loads(PEERS.read_text()) if PEERS.exists() else {}
    tables: dict[str, list[Line]] = {}
    for family, cases in chosen.items():
        servers: dict[str, Server] = {}

        def server(library: str, family=family, servers=servers) -> Server:
            if library not in servers:
                servers[library] = Server(family, library)
            return servers[library]

        for case in cases:
            line = survey(case, server, kept, options.only_ours)
            tables.setdefault(family.TITLE, []).append(line)
            print(f"{case.id:24}", *line.cells(), *line.faults, sep=" | ", file=sys.stderr)
            PEERS.parent.mkdir(exist_ok=True)
            PEERS.write_text(json.dumps(kept))
        for each in servers.values():
            each.pool.shutdown()

    lines = [line for table in tables.values() for line in table]
    print(markdown(tables), worst(lines), sep="\n")
    if options.markdown:
        options.markdown.write_text(markdown(tables), encoding="utf-8")
    return any(line.faults for line in lines)


if __name__ == "__main__":
    sys.exit(main())
