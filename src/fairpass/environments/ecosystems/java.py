"""What Java projects have in common: the choice of a JDK, and its settings for reaching a registry."""

import datetime
import hashlib
import os
import re
import ssl
import struct
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import ClassVar
from urllib.parse import urlsplit

from fairpass.environments.ecosystems.base import Ecosystem
from fairpass.environments.ecosystems.versions import named_version, parts_of
from fairpass.environments.plan import BuildPlan
from fairpass.environments.recipe import Recipe
from fairpass.environments.sources import ProjectSource
from fairpass.environments.steps import SCRATCH, TOOLS, RegistrySettings

QUICK_COMPILER = "-XX:TieredStopAtLevel=1"
QUICK_START = f"-XX:+UseSerialGC {QUICK_COMPILER} -XX:-UsePerfData"
"""Options for a build tool's own process, which is too short for the optimising compiler to pay."""
TEST_SETTINGS = ("src/test/*", "junit-platform.properties", "META-INF/services/org.junit.*", "testng.xml")

_NO_COMMAND = "echo 'a Java project with no Maven or Gradle script needs a test command'; exit 1"
_RELEASES = (8, 11, 17, 21, 25)
_WITH_NO_SIGN = (17, 8, 21)
_JDKS_TO_TRY = 3
_TRUST_STORE, _PASSWORD = "certificates.jks", "changeit"
_CERTIFICATE = re.compile(r"-----BEGIN CERTIFICATE-----.+?-----END CERTIFICATE-----", re.DOTALL)


class Java(Ecosystem):
    """Java with no build tool, whose recipe gives the command that compiles and tests it."""

    name = "java"
    manifests: ClassVar[tuple[str, ...]] = ()
    suffixes = (".java",)
    test_files = re.compile(
        r"(?:^|/)(?:src/(?:test|\w+Test)/.*|tests?/(?:.*/)?(?:Test\w*|\w*(?:Tests?|TestCase)))\.(?:java|kt|groovy|scala)$"
    )

    def claims(self, source: ProjectSource) -> bool:
        if self.manifests:
            return super().claims(source)
        paths = source.paths()
        has_a_tool = any(path == "pom.xml" or ".gradle" in path for path in paths if "/" not in path)
        in_java, in_python = (sum(path.endswith(suffix) for path in paths) for suffix in (".java", ".py"))
        return in_java > in_python and not has_a_tool

    def plans(
        self, recipe: Recipe, source: ProjectSource, as_of: datetime.date | None
    ) -> Iterator[BuildPlan]:
        for release in jdks_for(source, ()):
            yield BuildPlan(
                tools=(f"openjdk={release}",), variables=variables_for(release), test_command=_NO_COMMAND
            )

    def registry(self) -> RegistrySettings:
        """Return the machine's certificates and proxy in the forms that Java reads, which are its own."""
        options, files = list(_proxy_options()), {}
        if certificates := ssl.get_default_verify_paths().cafile:
            files[_TRUST_STORE] = _key_store(_CERTIFICATE.findall(Path(certificates).read_text("latin-1")))
            options += [
                f"-Djavax.net.ssl.trustStore={SCRATCH}/{_TRUST_STORE}",
                "-Djavax.net.ssl.trustStoreType=JKS",
            ]
        return RegistrySettings({"JAVA_TOOL_OPTIONS": " ".join([f"-Duser.home={SCRATCH}", *options])}, files)


def variables_for(release: int, **others: str) -> tuple[tuple[str, str], ...]:
    """Return a plan's variables. conda-forge puts JDK 8 at the top of its folder."""
    return (("JAVA_HOME", TOOLS if release == 8 else f"{TOOLS}/lib/jvm"), *others.items())


def jdks_for(source: ProjectSource, levels: Iterable[str]) -> list[int]:
    """Return the JDKs to try: the named one, then the oldest that know each level of the language."""
    named = _release_of(named_version(source, "java"))
    least = max(map(_release_of, levels), default=0)
    others = [release for release in _RELEASES if release >= least] if least else list(_WITH_NO_SIGN)
    return list(dict.fromkeys([*([named] if named >= _RELEASES[0] else []), *(others or [least])]))[
        :_JDKS_TO_TRY
    ]


def _release_of(version: str) -> int:
    """Return 8 for 1.8, and 17 for 17.0.2."""
    first, second, *_ = (*parts_of(version), 0, 0)
    return second if first == 1 else first


def _proxy_options() -> Iterator[str]:
    for scheme in ("http", "https"):
        written = os.environ.get(f"{scheme}_proxy") or os.environ.get(f"{scheme.upper()}_PROXY") or ""
        if found := re.fullmatch(
            r"(?:.*@)?([\w.-]+)(?::(\d+))?", urlsplit("//" + written.split("//")[-1]).netloc
        ):
            yield f"-D{scheme}.proxyHost={found[1]} -D{scheme}.proxyPort={found[2] or 80}"
    if hosts := re.findall(r"[\w.*-]+", os.environ.get("no_proxy") or os.environ.get("NO_PROXY") or ""):
        yield "-Dhttp.nonProxyHosts=" + "|".join(f"*{host.lstrip('*')}" for host in hosts)


def _key_store(certificates: list[str]) -> bytes:
    """Return a JKS file that trusts these certificates. `keytool` would take a minute to add them all."""

    def text(value: str) -> bytes:
        return struct.pack(">H", len(value)) + value.encode()

    body = struct.pack(">III", 0xFEEDFEED, 2, len(certificates))
    for number, certificate in enumerate(map(ssl.PEM_cert_to_DER_cert, certificates)):
        body += struct.pack(">I", 2) + text(str(number)) + struct.pack(">Q", 0) + text("X.509")
        body += struct.pack(">I", len(certificate)) + certificate
    return body + hashlib.sha1(_PASSWORD.encode("utf-16-be") + b"Mighty Aphrodite" + body).digest()
