from pathlib import Path

from spack.package import conflicts, depends_on, resource, variant, version
from spack_repo.builtin.build_systems.cmake import CMakePackage


class Taushim(CMakePackage):  # type: ignore[misc]
    """An MPI profiler and tracer that needs no recompilation."""

    # The checkout that this recipe lies in.
    git = Path(__file__).resolve().parents[5].as_uri()
    version("main", branch="main")

    variant("otf2", default=True, description="Convert traces to OTF2")

    depends_on("c", type="build")
    depends_on("cxx", type="build")
    depends_on("cmake@3.25:", type="build")
    depends_on("pkgconfig", type="build")
    depends_on("python@3.9:", type="build")
    depends_on("boost@1.74:", type="build")
    depends_on("capstone@4:")
    depends_on("cli11@2.1:", type="build")
    depends_on("fmt@9", type="build")
    depends_on("nlohmann-json@3.10:", type="build")
    depends_on("utf8cpp", type="build")
    depends_on("elfutils")
    depends_on("libunwind")
    depends_on("mimalloc")
    depends_on("mpi")
    depends_on("otf2@3:", when="+otf2")
    depends_on("pugixml")
    depends_on("zlib-api")
    conflicts("%gcc@:11", msg="taushim needs C++20")

    # Spack has no package of these headers.
    resource(name="protozero", git="https://github.com/mapbox/protozero.git", tag="v1.7.1", placement="protozero")

    def cmake_args(self) -> list[str]:
        return [self.define("BUILD_TESTING", False), self.define("TAUSHIM_EXAMPLES", False),
                self.define("PROTOZERO_INCLUDE_DIR", f"{self.stage.source_path}/protozero/include"),
                self.define_from_variant("TAUSHIM_OTF2", "otf2")]
