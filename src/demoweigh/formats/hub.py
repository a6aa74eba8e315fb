"""LeRobot sets on the Hugging Face Hub. Tables and metadata are fetched; videos only on request."""

import re
from dataclasses import replace
from pathlib import Path

from demoweigh.data.dataset import Dataset
from demoweigh.data.finding import Finding
from demoweigh.errors import InputError
from demoweigh.formats.options import ReadOptions
from demoweigh.formats.sources import Source

# One slash is accepted because pathlib folds two into one.
_ADDRESS = re.compile(r"hf://?(?:datasets/)?(\w[\w.-]*/(\w[\w.-]*))(?:@([\w./-]+?))?/?")


def is_address(path: object) -> bool:
    return str(path).startswith("hf:/")


def read(address: str, options: ReadOptions) -> Dataset:
    parts = _ADDRESS.fullmatch(address)
    if parts is None:
        raise InputError(
            f"{address} is not a Hub address. Write hf://owner/name, or hf://owner/name@revision."
        )
    root = _download(address, parts[1], parts[3], options.videos)
    if not (root / "meta" / "info.json").is_file():
        raise InputError(
            f"{address} has no meta/info.json, so it is not a LeRobot set. "
            "Download its files and give their path."
        )
    dataset = Source(root, "lerobot").read(options)
    unfetched = Finding(
        "missing_video", "The videos were not downloaded.", "Pass --videos to fetch them.", "note"
    )
    findings = [
        unfetched if f.check == unfetched.check and not options.videos else f for f in dataset.findings
    ]
    return replace(dataset, name=parts[2], findings=tuple(findings))


def _download(address: str, repository: str, revision: str | None, videos: bool) -> Path:
    from huggingface_hub import snapshot_download

    patterns = ["meta/*", "data/*.parquet", *(["videos/*"] if videos else [])]
    try:
        return Path(
            snapshot_download(repository, repo_type="dataset", revision=revision, allow_patterns=patterns)
        )
    except Exception as error:  # the client lets its HTTP library's errors through
        cause = str(error).strip().split("\n")[0].rstrip(".")
        raise InputError(
            f"Could not download {address}: {cause}. Check the name and the connection; "
            "for a private set, run `hf auth login`."
        ) from error
