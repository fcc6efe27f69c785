"""Java projects that Gradle builds."""

import datetime
import re
import shlex
from collections.abc import Iterator

from fairpass.core.workspace import TREE
from fairpass.environments.ecosystems import java
from fairpass.environments.ecosystems.base import anywhere
from fairpass.environments.ecosystems.versions import parts_of, wrapper_series
from fairpass.environments.plan import BuildPlan
from fairpass.environments.recipe import Recipe
from fairpass.environments.sources import ProjectSource
from fairpass.environments.steps import DOWNLOADS

_USUAL, _NEWEST = "8", "9"
_OLDEST = (6, 2)
"""The first version that can take its dependencies from a read-only folder."""
_LOCKS = re.compile(r"\.gradle(?:\.kts)?$|\.lockfile$|gradle\.properties$|^(?:gradle|buildSrc|build-logic)/")
_LEVEL = re.compile(
    r"(?:Compatibility|JavaLanguageVersion\.of|jvmToolchain|options\.release)[^\d\n]{1,30}(\d[\d._]*)"
)
_GONE_IN_7 = re.compile(r"""(?m)\b(?:testCompile|testRuntime)\b|^\s*compile[ (]|plugin:\s*["']maven["']""")
_FIRST_TO_RUN_ON = {14: (6, 3), 15: (6, 7), 16: (7, 0), 17: (7, 3), 18: (7, 5), 19: (7, 6), 20: (8, 3)}
_FIRST_TO_RUN_ON |= {21: (8, 5), 22: (8, 8), 23: (8, 10), 24: (8, 14), 25: (9, 1)}
"""The first version of Gradle that runs on each JDK."""
_JVM_OPTIONS = re.compile(r"(?m)^\s*org\.gradle\.jvmargs\s*[=:](.*)")

# What the tests need must be there, or a download that failed once would be missing from the cache for good.
_FETCH = f"""cat >/tmp/fetch.gradle <<'END'
allprojects {{
    task fairpassFetch {{
        doLast {{
            def isTested = projectDir.toPath().startsWith(System.getProperty('fairpass.tested'))
            def wanted = configurations.findAll {{ it.name =~ /(?i)classpath|processor|jacoco/ }}
            wanted.findAll {{ it.canBeResolved }}.each {{
                def isNeeded = isTested && it.name ==~ /(?i)(test)?(compile|runtime)Classpath/
                it.incoming.artifactView {{ lenient = !isNeeded }}.files.files
            }}
        }}
    }}
}}
END
export GRADLE_USER_HOME=~/gradle; unset GRADLE_RO_DEP_CACHE
gradle --init-script /tmp/fetch.gradle -Dfairpass.tested=TESTED fairpassFetch
mkdir -p ~/gradle/caches/modules-2 {DOWNLOADS}/gradle; mv ~/gradle/caches/modules-2 {DOWNLOADS}/gradle
find {DOWNLOADS}/gradle '(' -name '*.lock' -o -name gc.properties ')' -delete"""


class Gradle(java.Java):
    """A project with a Gradle build script. Gradle itself comes from conda-forge."""

    name = "gradle"
    manifests = ("settings.gradle", "settings.gradle.kts", "build.gradle", "build.gradle.kts")
    protected = (
        *anywhere("gradle.properties", "build/classes/*", *java.TEST_SETTINGS),
        *("*.gradle", "*.gradle.kts", "*.lockfile", "gradle/*", "gradlew", "buildSrc/*", "build-logic/*"),
    )

    def plans(
        self, recipe: Recipe, source: ProjectSource, as_of: datetime.date | None
    ) -> Iterator[BuildPlan]:
        locks = tuple(filter(_LOCKS.search, source.paths()))
        scripts = "\n".join(map(source.text_of, locks))
        # A project's name need not be that of its folder.
        gradle = "gradle --offline" + (
            f" --project-dir {shlex.quote(recipe.member)}" if recipe.member else ""
        )
        variables = {
            "GRADLE_USER_HOME": f"{TREE}/.gradle-home",
            "GRADLE_RO_DEP_CACHE": f"{DOWNLOADS}/gradle",
            "GRADLE_OPTS": _options_for(source),
        }
        for version, jdk in _toolchains(source, scripts):
            yield BuildPlan(
                tools=(f"openjdk={jdk}", f"gradle={version}"),
                variables=java.variables_for(jdk, **variables),
                lock_files=locks,
                fetch=_FETCH.replace("TESTED", shlex.quote(f"{TREE}/{recipe.member}")),
                build=f"fairpass-report {gradle} testClasses",
                test_command=f'fairpass-report {gradle} test "$@"',
            )


def _toolchains(source: ProjectSource, scripts: str) -> list[tuple[str, int]]:
    """Return the versions of Gradle to try, each with a JDK. A plug-in may need a newer one than the code."""
    jdks = java.jdks_for(source, _LEVEL.findall(scripts))
    named = wrapper_series(source, "gradle", "gradle/wrapper/gradle-wrapper.properties")
    is_old = parts_of(named) < _OLDEST if named else _GONE_IN_7.search(scripts)
    series = str(_OLDEST[0]) if is_old else named.partition(".")[0] or _USUAL

    def with_jdks(version: str) -> list[tuple[str, int]]:
        return [(version, jdk) for jdk in jdks if _runs_on(version, jdk)]

    exact = with_jdks(named)[:1] if named and not is_old else []
    return list(dict.fromkeys([*exact, *with_jdks(series), *with_jdks(_USUAL)[:1]])) or [(_NEWEST, jdks[0])]


def _runs_on(version: str, jdk: int) -> bool:
    major, minor, *_ = (*parts_of(version), 99)  # A major version alone stands for its last release.
    first = _FIRST_TO_RUN_ON.get(min(jdk, max(_FIRST_TO_RUN_ON)), _OLDEST)
    return (major, minor) >= first and (major < 9 or jdk >= 17)


def _options_for(source: ProjectSource) -> str:
    """Return Gradle's options for a short run. Its cache of a build's configuration rules out our scripts."""
    own = _JVM_OPTIONS.findall(source.text_of("gradle.properties").replace("\\\n", ""))
    settings = {
        "daemon": "false",
        "welcome": "never",
        "vfs.watch": "false",
        "configuration-cache": "false",
        "unsafe.configuration-cache": "false",
        "jvmargs": " ".join([*"".join(own[-1:]).split(), java.QUICK_COMPILER]),
    }
    options = [f"-Dorg.gradle.{name}={value}" for name, value in settings.items()]
    return f"{java.QUICK_START} {shlex.join(options)}"
