"""Which files of a folder or a zip are the depths, and which variable of a file."""

from __future__ import annotations

from collections import defaultdict
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath

from osgeo import gdal

from ...crowd_core import Feedback, InputError
from ...crowd_core.words import counted
from .rasters import checked
from .series_times import NUMBER, form_of

# GDAL would open some of these, but they are side-car files and previews.
NO_DEPTHS = {
    *(".ovr", ".aux", ".rrd", ".msk", ".xml", ".hdr", ".prj", ".rdc", ".sgrd", ".qml"),
    *(".png", ".jpg", ".jpeg", ".gif", ".bmp", ".pdf", ".kml", ".kmz"),
}


def folder_for_gdal(folder: Path) -> str:
    """It may be a zip, or lie in one."""
    folder = folder.absolute()
    if any(place.suffix.lower() == ".zip" and place.is_file() for place in (folder, *folder.parents)):
        return f"/vsizip/{folder.as_posix()}"
    if not folder.is_dir():
        raise InputError(f"'{folder}' was not found. Choose the folder or the zip that holds the rasters.")
    return folder.as_posix()


def find_series(folder: str, pattern: str, feedback: Feedback) -> list[PurePosixPath]:
    """Its files, from the folder on. Of several series, the one with 'depth' in its names is taken."""
    rasters = _rasters(folder, pattern, feedback)
    by_form = defaultdict(list)
    for file in rasters:
        by_form[form_of(str(file.with_suffix("")))].append(file)
    found = [files for form, files in by_form.items() if "#" in form and len(files) > 1]
    found = [files for files in found if "depth" in files[0].stem.lower()] or found
    shown = folder.removeprefix("/vsizip/")
    if not found:
        raise InputError(
            f"'{shown}' holds {counted(len(rasters), 'raster')}{f' like {pattern}' if pattern else ''}, and no two are "
            "named by their time. Name each by its second, as in '30.asc' or 'depth_0030.tif'."
        )
    if len(found) > 1:
        raise InputError(
            f"'{shown}' holds {len(found)} series of rasters, such as '{found[0][0]}' and '{found[1][0]}'. "
            f"Choose the depths with PATTERN, as in '{form_of(str(found[0][0])).replace('#', '*')}'."
        )
    series = found[0]
    by_time: dict[PurePosixPath, PurePosixPath] = {}
    for file in series:
        if (other := by_time.setdefault(file.with_suffix(""), file)) != file:
            raise InputError(
                f"'{other}' and '{file}' are of the same time. Choose the depths with PATTERN, as in '*{file.suffix}'."
            )
    if others := sorted(set(rasters) - set(series)):
        numbered = [file for file in others if NUMBER.search(file.stem)]
        (feedback.warn if numbered else feedback.note)(
            f"Left out {counted(len(others), 'raster')} not named like '{series[0]}', "
            f"such as '{(numbered or others)[0]}'."
        )
    return series


def find_variable(file: Path, pattern: str, feedback: Feedback) -> str:
    """GDAL's name for the depths in a file."""
    sources = [source for source, _ in checked(file.name, lambda: gdal.Open(str(file))).GetSubDatasets()]
    if not sources:
        return str(file)
    variables = {source.rpartition(":")[2]: source for source in sources}
    found = [name for name in variables if fnmatchcase(name.casefold(), pattern.casefold() or "*depth*")]
    if len(found) != 1:
        raise InputError(f"'{file.name}' holds {', '.join(variables)}. Name the water's depth as PATTERN.")
    feedback.note(f"The depths are the variable '{found[0]}' of '{file.name}'.")
    return str(variables[found[0]])


def _rasters(folder: str, pattern: str, feedback: Feedback) -> list[PurePosixPath]:
    """All that end as a raster does, so that a damaged one is not passed over."""
    files = sorted(PurePosixPath(name) for name in gdal.ReadDirRecursive(folder) or [] if not name.endswith("/"))
    files = [
        file
        for file in files
        if file.suffix.lower() not in NO_DEPTHS
        and not any(part.startswith(".") for part in file.parts)
        and any(fnmatchcase(name.casefold(), pattern.casefold() or "*") for name in (str(file), file.name))
    ]
    suffixes = set()
    for file in files:
        feedback.progress(0)
        if file.suffix.lower() not in suffixes and gdal.IdentifyDriverEx(f"{folder}/{file}", gdal.OF_RASTER):
            suffixes.add(file.suffix.lower())
    return [file for file in files if file.suffix.lower() in suffixes]
