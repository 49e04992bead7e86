"""`make zip` against the rules of the QGIS plugin repository: https://plugins.qgis.org/docs/publish"""

import json
import re
import shlex
import sys
from configparser import ConfigParser
from pathlib import PurePosixPath
from zipfile import ZipFile

import pytest

from tests.checkouts import ROOT, copy_checkout, shell

CONTACTS = {
    "email": "someone@example.org",
    "repository": "https://example.org/code",
    "tracker": "https://example.org/code/issues",
    "homepage": "https://example.org/the%20manual",
}
NO_CONTACTS = "make zip EMAIL= REPOSITORY= TRACKER= HOMEPAGE="
NEW_FILES = {"ui/new/panel.py", "resources/new/crowd_de.qm"}
STRAY_FILES = {"crowd.gpkg", "ui/.panel.py.swp", "ui/panel.py~", "ui/__pycache__/panel.cpython-311.pyc"}


@pytest.fixture(scope="module")
def checkout(tmp_path_factory):
    folder = copy_checkout(tmp_path_factory.mktemp("zip") / "any name")
    for name in NEW_FILES | STRAY_FILES:
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).touch()
    return folder


@pytest.fixture(scope="module")
def package(checkout):
    made = shell(shlex.join(["make", "zip", *(f"{key.upper()}={value}" for key, value in CONTACTS.items())]), checkout)
    assert "refuse" not in made.stdout
    (path,) = checkout.glob("build/*.zip")
    with ZipFile(path.rename(checkout.parent / path.name)) as archive:
        yield archive


def test_it_is_one_folder_of_plain_files_within_the_limit(package):
    assert package.testzip() is None
    assert sum(entry.compress_size for entry in package.infolist()) < 24_000_000
    for entry in package.infolist():
        path = PurePosixPath(entry.filename)
        assert path.parts[0] == "crowd_evacuation"
        assert not re.search(r"\.\.|/\.|__pycache__|__MACOSX|\.(pyc|exe|dll|so|dylib|sh|bat|cmd)$", entry.filename)
        assert not entry.external_attr >> 16 & 0o111


def test_it_takes_in_new_folders_and_leaves_out_the_rest(package):
    names = {name.partition("/")[2] for name in package.namelist()}
    assert names >= {"__init__.py", "LICENSE", "README.md", *NEW_FILES}
    assert not names & STRAY_FILES
    source = {path.relative_to(ROOT).as_posix() for pattern in ("*.py", "[!.]*/*.py") for path in ROOT.glob(pattern)}
    assert {name.split("/")[0] for name in source - names} - {"build"} == {"scripts", "tests"}


def test_the_metadata_is_complete(package):
    parser = ConfigParser()
    parser.optionxform = str
    parser.read_string(package.read("crowd_evacuation/metadata.txt").decode())
    metadata = dict(parser["general"])
    assert metadata.items() >= CONTACTS.items()
    assert all(metadata[key] for key in ("name", "description", "qgisMinimumVersion", "author", "license"))
    assert "/" not in metadata["author"]
    assert all(name in metadata["about"] for name in ("numpy", "scipy", "shapely", "networkx", "ffmpeg", "moderngl"))
    assert package.read(f"crowd_evacuation/{metadata['icon']}")
    assert f"\n## {metadata['version']}" in package.read("crowd_evacuation/CHANGELOG.md").decode()


def test_the_scans_that_block_an_upload_find_nothing(package, tmp_path):
    """The repository's rules leave out B404, which objects to any import of subprocess."""
    package.extractall(tmp_path)
    python = shlex.quote(sys.executable)
    shell(f"{python} -m bandit --quiet --recursive --skip B404 --format custom crowd_evacuation", tmp_path)
    secrets = shell(f"{python} -m detect_secrets --cores 1 scan --all-files --no-verify", tmp_path)
    assert json.loads(secrets.stdout)["results"] == {}


def test_it_says_which_addresses_the_repository_still_needs(checkout):
    made = shell(f"{NO_CONTACTS} EMAIL=someone@example.org", checkout)
    assert "will refuse it" in made.stdout
    assert "make zip REPOSITORY=... TRACKER=... HOMEPAGE=...\n" in made.stdout


@pytest.mark.parametrize("wrong", ["EMAIL=someone", "TRACKER=example.org", "REPOSITORY=https://me:key@example.org"])
def test_a_wrong_address_is_refused(checkout, wrong):
    made = shell(f"{NO_CONTACTS} {wrong}", checkout, check=False)
    assert made.returncode
    assert "{} is '{}'. Give".format(*wrong.split("=")) in made.stderr
