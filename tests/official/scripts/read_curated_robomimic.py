"""(FILE MASK)...: print what robomimic's loader gives for every step of each mask. An empty mask is all."""

import json
import sys

from numbered_frames import shown
from robomimic.utils.dataset import SequenceDataset
from robomimic.utils.obs_utils import initialize_obs_modality_mapping_from_dict

initialize_obs_modality_mapping_from_dict({"low_dim": ["state"], "rgb": ["top"]})
answers = []
for file, mask in zip(sys.argv[1::2], sys.argv[2::2], strict=True):
    dataset = SequenceDataset(
        file, ["state", "top"], ["actions", "dones"], filter_by_attribute=mask or None, load_next_obs=False
    )
    items = map(dataset.__getitem__, range(len(dataset)))
    answers.append([[item["actions"][0].tolist(), shown(item["obs"]["top"][0])] for item in items])
print(json.dumps(answers))
