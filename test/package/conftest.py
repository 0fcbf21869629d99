import shutil

import pytest
from harness import ROOT, sh


@pytest.fixture(scope="session")
def repository(tmp_path_factory):
    """The URL of a repository of the working tree, with what is not committed yet."""
    folder = tmp_path_factory.mktemp("repository")
    listed = sh("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", folder=ROOT)
    for name in listed.split("\0"):
        if (ROOT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    author = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for command in (["init", "-b", "main"], ["add", "."], [*author, "commit", "-m", "Snapshot"]):
        sh("git", *command, folder=folder)
    return folder.as_uri()
