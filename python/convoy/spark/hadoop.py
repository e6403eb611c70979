"""Hands the engine what Spark knows of HDFS and S3, which may be in no file: spark.hadoop.*, for one."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

# What src/storage/remote reads.
_NAMES = (
    r"^(fs\.defaultFS|hadoop\.security\.authentication"
    r"|dfs\.(nameservices|http\.policy|ha\.namenodes\..*|namenode\.(rpc|https?)-address.*)"
    r"|fs\.s3a\.(bucket\..*\.)?"
    r"((access|secret)\.key|session\.token|endpoint(\.region)?|path\.style\.access|connection\.ssl\.enabled))$"
)
_DEFAULTS = re.compile(r"^\w+-default\.xml$|to default values")  # Hadoop's and Spark's would hide the host's settings.


def settings_of(context: Any) -> dict[str, str]:
    """Those that somebody has given to this SparkContext. They may hold secrets."""
    context._jvm.org.apache.hadoop.hdfs.HdfsConfiguration.init()  # Until then, hdfs-site.xml is not read.
    configuration = context._jsc.hadoopConfiguration()
    return {
        name: value
        for name, value in configuration.getValByRegex(_NAMES).items()
        if not any(_DEFAULTS.search(source) for source in configuration.getPropertySources(name) or ())
    }


def configure(settings: Mapping[str, str], folder: Path) -> dict[str, str]:
    """Makes a private folder that lays `settings` over this host's. Returns the variables that lead an engine there."""
    if not settings:
        return {}
    home = os.environ.get("HADOOP_HOME")
    own = Path(os.environ.get("HADOOP_CONF_DIR") or (f"{home}/etc/hadoop" if home else "/etc/hadoop/conf")).absolute()
    root = ElementTree.Element("configuration")
    for file in (own / "core-site.xml", own / "hdfs-site.xml"):
        if os.access(file, os.R_OK):
            ElementTree.SubElement(root, "{http://www.w3.org/2001/XInclude}include", href=str(file))
    for name, value in settings.items():
        ElementTree.SubElement(root, "property", name=name, value=value)
    folder.mkdir(mode=0o700)
    (folder / "core-site.xml").touch(mode=0o600)
    ElementTree.ElementTree(root).write(folder / "core-site.xml", encoding="utf-8")
    return {"HADOOP_CONF_DIR": str(folder)}


def has_scheme(path: str) -> bool:
    return re.match(r"[a-z][a-z0-9+-]*:/", path) is not None


def hadoop_form(uri: str) -> str:
    """Of a URI that the engine gave. Hadoop knows S3 only as s3a."""
    return re.sub("^s3://", "s3a://", uri)
