"""CLEVR numbers its question families, in two ways, and we name them."""

from collections import defaultdict

_RELEASE_STEM = "family"  # the release gives a number and no file


def imported_template(template_filename: str | None, family_index: int | None) -> str | None:
    """Such as `three_hop/0`, which is also the name that template gets when its file is given to mrt-questions."""
    if family_index is None:
        return None
    return f"{(template_filename or _RELEASE_STEM).removesuffix('.json')}/{family_index}"


class Families:
    """Built-in families have the same numbers in every export, imported numbers are kept, and others follow on."""

    def __init__(self) -> None:
        from mrt_bench.questions.templates import load_families

        self._overall: dict[str, int] = {}
        self._by_file: dict[str, dict[str, int]] = defaultdict(dict)
        for family in load_families():
            self.in_release(family.name)
            self.in_generator(family.name)

    def in_release(self, template: str | None) -> dict[str, int]:
        if template is None:
            return {}
        stem, _, name = template.partition("/")
        if stem == _RELEASE_STEM and _is_number(name):
            return {"question_family_index": int(name)}
        return {"question_family_index": self._overall.setdefault(template, len(self._overall))}

    def in_generator(self, template: str | None) -> dict[str, int | str]:
        if template is None:
            return {}
        stem, _, name = template.partition("/")
        numbers = self._by_file[stem]
        number = int(name) if _is_number(name) else numbers.setdefault(name, len(numbers))
        return {"template_filename": f"{stem}.json", "question_family_index": number}


def _is_number(name: str) -> bool:
    return name.isdecimal() and len(name) < 10
