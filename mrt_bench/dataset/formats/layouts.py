"""Finding the files of a source in one of the JSON layouts."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PureWindowsPath

import h5py

from mrt_bench.dataset.formats.incoming import ImageSource, our_split
from mrt_bench.dataset.formats.question_pool import published_scene_id
from mrt_bench.dataset.formats.token_files import TOKEN_FILES
from mrt_bench.dataset.formats.write_clevr_mrt import GROUPS
from mrt_bench.errors import UserError

MAX_IMAGE_BYTES = 128 * 2**20
MAX_VALIDATION_QUESTIONS = 10**7


@dataclass(frozen=True)
class Part:
    """Files that belong together: a whole source, or one numbered folder of the published CLEVR-MRT."""

    folder: Path  # holds `images`
    scene_files: Sequence[Path]
    question_files: Sequence[Path] = ()

    @property
    def group(self) -> str | None:
        """One of GROUPS, for a numbered folder."""
        folder = Path(os.path.abspath(self.folder))  # noqa: PTH100 - links must keep their names
        return folder.parent.name if folder.parent.name in GROUPS and folder.name.isdecimal() else None


def find_parts(source: Path) -> list[Part]:
    if not source.is_dir():
        folder = source.absolute().parent
        return [Part(folder.parent if folder.name == "scenes" else source.parent, [source])]
    groups = [source] if source.resolve().name in GROUPS else []
    groups += [source / name for name in GROUPS]
    numbered = [path for group in groups for path in _listing(group, r"[0-9]+") if path.is_dir()]
    if numbered:
        return [Part(path, [path / "scenes.json"], _listing(path, r"questions\.json")) for path in numbered]
    scene_files, question_files = (
        [path for folder in (source, source / key) for path in _listing(folder, rf".*{key}.*\.json")]
        for key in ("scenes", "questions")
    )
    scene_files = [path for path in scene_files if path not in question_files]
    scene_files = scene_files or _listing(source / "scenes", r".*\.json")  # the generator's, one for each scene
    if not scene_files and not question_files:
        raise UserError(
            f"found no CLEVR data in {source}, nor VQA's: name the folder that holds scenes/, train-val/, a "
            "*scenes*.json file or VQA's *questions*.json files, or name a scenes file."
        )
    return [Part(source, scene_files, question_files)]


def _listing(folder: Path, pattern: str) -> list[Path]:
    """With numbers in their order: 9 before 10. Hidden files, such as macOS adds to archives, are left out."""
    paths = [path for path in folder.glob("[!.]*") if re.fullmatch(pattern, path.name, re.IGNORECASE)]
    return sorted(paths, key=lambda path: re.sub(r"[0-9]+", lambda number: number[0].zfill(20), path.name))


def validation_scene_ids(part: Part) -> set[str | None] | None:
    """From the `metadata` folder that belongs to a numbered folder; None if there is none."""
    path = Path(os.path.abspath(part.folder)).parent.parent / "metadata" / TOKEN_FILES["val"]  # noqa: PTH100
    if not path.is_file():
        return None
    try:
        with h5py.File(path, "r", locking=False) as file:
            if not isinstance(file.get("image_filenames", getlink=True), h5py.HardLink):
                raise ValueError("it has no data set `image_filenames` of its own")
            names = file["image_filenames"]
            if names.is_virtual or names.external:
                raise ValueError("its `image_filenames` lie in another file")
            if names.ndim != 1 or len(names) > MAX_VALIDATION_QUESTIONS or names.dtype.itemsize > 255:
                raise ValueError(f"its `image_filenames` are not a list of up to {MAX_VALIDATION_QUESTIONS:,} names")
            return set(map(published_scene_id, set(names.asstr("utf-8")[:]))) - {None}
    except (OSError, KeyError, ValueError, TypeError, AttributeError, RuntimeError) as error:
        raise UserError(f"{path} cannot be read ({error}): fetch the file again.") from None


class ImageFinder:
    """Looks for the images that a file names, and only inside the source or the folder that the user named."""

    def __init__(self, folder: Path, home: Path, image_dir: Path | None, more_roots: Sequence[Path] = ()) -> None:
        self._home = home
        self._roots = [root for root in (image_dir, folder / "images", folder, *more_roots) if root]
        self._allowed = tuple(str(root.resolve()).rstrip(os.sep) + os.sep for root in (home, image_dir) if root)
        self._folders: dict[str | None, list[str]] = {}

    def find(self, split: str | None, name: str) -> ImageSource | None:
        if split not in self._folders:
            inner = [label for label in (split, our_split(split)) if label and re.fullmatch(r"[\w-]{1,40}", label)]
            folders = dict.fromkeys(root / label for root in self._roots for label in (*inner, ""))
            self._folders[split] = [f"{folder}{os.sep}" for folder in folders if folder.is_dir()]
        # Plain strings, as there can be a million of these.
        for folder in self._folders[split]:
            for path in (folder + name, folder + name.removesuffix(".png") + ".jpg"):
                if not os.path.isfile(path):  # noqa: PTH113
                    continue
                if not os.path.realpath(path).startswith(self._allowed):
                    raise UserError(
                        f"{path} leads outside {self._home} by a link: if you trust where it leads, "
                        "name the folder that holds the images with --images."
                    )
                return ImageSource(path, partial(_read_image, path))
        return None


def check_image_name(name: str) -> None:
    path = PureWindowsPath(name)  # which knows both kinds of slash
    if path.anchor or ".." in path.parts or "\0" in name:
        raise ValueError(f"the image name {name!r} points outside its folder")


def _read_image(path: str) -> bytes:
    if Path(path).stat().st_size > MAX_IMAGE_BYTES:
        raise UserError(f"{path} is larger than {MAX_IMAGE_BYTES >> 20} MiB: replace it, or import with --no-images.")
    return Path(path).read_bytes()
