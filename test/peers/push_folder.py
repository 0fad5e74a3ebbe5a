"""Uploads a folder with Hugging Face's own client, to the stand-in that HF_ENDPOINT names."""

import sys

from huggingface_hub import HfApi

folder, repository = sys.argv[1:]
api = HfApi()
for _ in range(2):
    api.create_repo(repository, private=True, exist_ok=True)
api.upload_folder(folder_path=folder, repo_id=repository)
print(len(api.model_info(repository).siblings))
