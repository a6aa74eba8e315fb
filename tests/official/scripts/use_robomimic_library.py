"""FILE WEIGHTS: print the frames that `frame_sampler` draws from a SequenceDataset, for each padding."""

import itertools
import json
import sys

from robomimic.utils.dataset import SequenceDataset
from robomimic.utils.obs_utils import initialize_obs_modality_mapping_from_dict
from torch.utils.data import DataLoader

import demoweigh

file, weights = sys.argv[1:]
initialize_obs_modality_mapping_from_dict({"low_dim": ["object"]})
answers = []
for pad_start, pad_end in itertools.product([True, False], repeat=2):
    dataset = SequenceDataset(
        file,
        ["object"],
        ["actions"],
        frame_stack=3,
        seq_length=4,
        pad_frame_stack=pad_start,
        pad_seq_length=pad_end,
        filter_by_attribute="train",
        hdf5_cache_mode="all",
        load_next_obs=False,
    )
    loader = DataLoader(dataset, batch_size=16, sampler=demoweigh.frame_sampler(dataset, weights))
    drawn = [frame for _ in range(50) for batch in loader for frame in batch["actions"][:, 2].long().tolist()]
    answers.append({"pad_start": pad_start, "pad_end": pad_end, "drawn": drawn})
print(json.dumps(answers))
