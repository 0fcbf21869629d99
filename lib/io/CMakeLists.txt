find_library(GRAPHC_STB libstb.a REQUIRED)
find_library(GRAPHC_ZIP zip REQUIRED)
find_library(GRAPHC_EXIF exif REQUIRED)
find_package(ZLIB REQUIRED)
graphc_library(GraphcIo
  LINKS GraphcSupport GraphcRuntime ${GRAPHC_STB} ${GRAPHC_ZIP} ${GRAPHC_EXIF} ZLIB::ZLIB)
