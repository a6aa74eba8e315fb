"""With this folder on PYTHONPATH, a launched trainer logs the first action of every item that it loads."""

import json
import os
import sys

if any(word.endswith("launcher.py") for word in sys.orig_argv):
    from torch.utils.data.dataloader import _BaseDataLoaderIter

    fetch = _BaseDataLoaderIter.__next__

    def logged(self):
        batch = fetch(self)
        actions = batch["action"] if "action" in batch else batch["actions"]
        with open(f"{os.environ['DRAWN']}-{os.environ.get('RANK', '0')}", "a") as log:  # noqa: PTH123
            print(json.dumps(actions[:, int(os.environ["OWN_STEP"])].round().long().tolist()), file=log)
        return batch

    _BaseDataLoaderIter.__next__ = logged
