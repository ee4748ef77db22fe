"""Extracts the commands of the administrator's page, with a test's own folders in place of the installation and the store."""
import re
import shutil

from jobs import BUILD, SOURCE


def installed_tree(prefix):
    """Copies the build to `prefix`. Links would not do, since taushim finds its site file from its own real path."""
    for folder in "bin", "lib":
        shutil.copytree(BUILD / folder, prefix / folder, symlinks=True, ignore=shutil.ignore_patterns("*.a"))
    return prefix.resolve()


def blocks_of_site_page(prefix, store):
    """The first block of shell under each heading."""
    page = (SOURCE / "docs" / "site.md").read_text().replace("/opt/taushim", str(prefix)).replace("/var/taushim", str(store))
    blocks = {section.splitlines()[0]: re.search(r"```sh\n(.*?)```", section, re.DOTALL) for section in page.split("\n## ")}
    return {heading: block[1] for heading, block in blocks.items() if block}
