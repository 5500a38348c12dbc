"""What each attempt to read a located code earns, and what it costs.

python benchmarks/attempts.py FOLDER...

An attempt is only made where those before it failed, so its reads are ones that they did not give.
"""

import sys
from collections import Counter, defaultdict
from pathlib import Path
from time import process_time

import cv2

from vision_text import Pipeline
from vision_text.reading.codes import reading


class Ledger:
    """Charges the time from the start of one attempt to that of the next, or to the region's end."""

    def __init__(self) -> None:
        self.accounts: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
        self._open: Counter[str] = Counter()
        self._since = 0.0

    def switch(self, account: Counter[str]) -> None:
        self._open["ms"] += 1000 * (process_time() - self._since)
        self._open, self._since = account, process_time()

    def watched(self, table: str, attempt):
        account = self.accounts[table, attempt.name]

        def view(code):
            self.switch(account)
            made = attempt.view(code)
            account["made"] += bool(made)
            self.last = account if made else self.last
            return made

        return attempt._replace(view=view)

    def reading(self, read):
        def timed(*arguments):
            self.last = Counter()
            found = read(*arguments)
            self.last["reads"] += any(each.text is not None for each in found)
            self.switch(Counter())
            return found

        return timed


def main(folders: list[str]) -> None:
    cv2.setNumThreads(1)
    pipeline, ledger = Pipeline(only="code", threads=1), Ledger()
    pipeline.prepare()
    for table in ("ON_MATRIX", "ON_BARS"):
        setattr(reading, table, [ledger.watched(table, attempt) for attempt in getattr(reading, table)])
    reading.CodeReading._read = ledger.reading(reading.CodeReading._read)
    for path in (path for folder in folders for path in sorted(Path(folder).glob("*.[jp][pn]g"))):
        pipeline.read(path)
    print("| Table | Attempt | Made | Reads | ms | Reads a second |\n|---|---|---|---|---|---|")
    for (table, name), own in ledger.accounts.items():
        rate = 1000 * own["reads"] / max(own["ms"], 1e-3)
        print(f"| {table} | {name} | {own['made']} | {own['reads']} | {own['ms']:.0f} | {rate:.0f} |")


if __name__ == "__main__":
    main(sys.argv[1:])
