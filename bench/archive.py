"""Times `kronika corpus` and `kronika tag` on OCR pages, and measures their memory on 10,000 and 100,000 of them."""

import argparse
import itertools
import json
import os
import shutil
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

KRONIKA = os.environ.get("KRONIKA", str(Path(__file__).resolve().parents[1] / "build/bin/kronika"))


@dataclass
class Cost:
    seconds: float
    peak_megabytes: float


def run(*arguments: object) -> Cost:
    """GNU time reports the peak, since a child of Python would start with Python's own."""
    start = time.perf_counter()
    command = ["/usr/bin/time", "-f", "%M", KRONIKA, *map(str, arguments)]
    result = subprocess.run(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, encoding="utf-8", check=False)
    if result.returncode != 0:
        raise SystemExit(result.stderr)
    return Cost(time.perf_counter() - start, int(result.stderr.split()[-1]) / 1000)


def repeat(pages: list[Path], count: int, folder: Path) -> float:
    """Fills the folder with links to the pages, 500 to a volume, and returns their megabytes."""
    for number, page in zip(range(count), itertools.cycle(pages)):
        volume = folder / f"{number // 500:03}"
        volume.mkdir(parents=True, exist_ok=True)
        (volume / f"{number:06}.xml").hardlink_to(page)
    return sum(page.stat().st_size for page in itertools.islice(itertools.cycle(pages), count)) / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pages", type=Path, help="a folder of PAGE or ALTO files")
    parser.add_argument("--counts", type=int, nargs="*", default=[10_000, 100_000], help="of pages for `corpus`")
    parser.add_argument("--model", help="also time `tag` with this model")
    parser.add_argument("--tag-counts", type=int, nargs="+", default=[40], help="of pages for `tag`")
    options = parser.parse_args()

    with tempfile.TemporaryDirectory() as name:
        work = Path(name)
        found = sorted(options.pages.rglob("*.xml"))
        pages = [Path(shutil.copyfile(page, work / str(number))) for number, page in enumerate(found)]
        for count in options.counts:
            megabytes = repeat(pages, count, work / f"corpus-{count}")
            for threads in [1, 2]:
                # The pages repeat, and a copy that is dropped would skip the later filters.
                cost = run("corpus", work / f"corpus-{count}", "--keep-duplicates", "--threads", threads)
                rate = megabytes / cost.seconds
                print(f"corpus, {count} pages, {threads} threads: {rate:.0f} MB/s, peak {cost.peak_megabytes:.1f} MB")

        for count in options.tag_counts if options.model else []:
            folder, texts = work / f"tag-{count}", work / f"{count}.jsonl"
            repeat(pages, count, folder)
            cost = run("tag", folder, "--model", options.model, "-o", work / f"tagged-{count}.jsonl")
            run("convert", folder, "-o", texts)
            with texts.open(encoding="utf-8") as lines:
                words = sum(len(json.loads(line)["text"].split()) for line in lines)
            # `evaluate` holds all the text at once, so its batches are all full, and it reads and writes no XML.
            own = run("evaluate", texts, "--model", options.model, "--bootstrap", 0)
            print(
                f"tag, {count} pages: {words / cost.seconds:.0f} words/s, "
                f"{own.seconds / cost.seconds:.0%} of the model's own rate, peak {cost.peak_megabytes:.1f} MB"
            )


if __name__ == "__main__":
    main()
