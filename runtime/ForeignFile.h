// Calls by name the files that people mistake for those that graphc reads.
#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>

namespace graphc {

/// Large files are in Git LFS, and a plain clone leaves these in their place.
inline bool isLfsPointer(std::string_view bytes) {
  return bytes.starts_with("version https://git-lfs");
}

/// Such as "the file is a PNG image, not `wanted`", with a note if there is a
/// remedy, or nothing if `bytes` are of no known kind. `forPyTorch` is the
/// remedy for what torch.save wrote. Ask only if the file is not as wanted.
inline std::optional<std::string>
nameForeignFile(std::string_view bytes, std::string_view wanted,
                std::string_view forPyTorch = {}) {
  using namespace std::string_view_literals;
  auto is = [&](std::string_view kind, std::string_view remedy = {}) {
    std::string text = "the file is ";
    text.append(kind).append(", not ").append(wanted);
    return remedy.empty() ? text : text.append("\nnote: ").append(remedy);
  };
  std::string_view head = bytes.substr(0, 256), text = head;
  auto at = [&](size_t offset, std::string_view signature) {
    return head.substr(std::min(offset, head.size())).starts_with(signature);
  };
  auto mentions = [&](std::string_view word) {
    return head.find(word) != std::string_view::npos;
  };
  text.remove_prefix(
      std::min(text.find_first_not_of(" \t\r\n\xef\xbb\xbf"), text.size()));

  if (isLfsPointer(text))
    return is("a Git LFS pointer", "fetch the real file with `git lfs pull`");
  // Its first bytes are a length, which could pass for any other signature.
  if (at(4, "\0\0\0\0{\""sv))
    return is("a safetensors file, which holds only weights");
  if (text.starts_with('<'))
    return is("a saved web page (HTML or XML)",
              "the download failed, or its link led to a page about the file");
  if (text.starts_with('{'))
    return is("JSON text");
  if (at(0, "PK\3\4") && mentions(".npy"))
    return is("an .npz archive of arrays");
  if (at(0, "PK\3\4") && mentions("/data.pkl"))
    return is("a PyTorch checkpoint", forPyTorch);
  if (at(0, "PK\3\4"))
    return is("a zip archive, such as a PyTorch checkpoint", forPyTorch);
  if (at(0, "\x80\2") || at(0, "\x80\3") || at(0, "\x80\4") || at(0, "\x80\5"))
    return is("a Python pickle, such as a PyTorch checkpoint", forPyTorch);
  if (at(0, "\n") && mentions("\x12\x0bPlaceholder"))
    return is("a TensorFlow graph");

  constexpr std::string_view unpack = "unpack it", save = "save it as PNG";
  constexpr struct {
    size_t offset;
    std::string_view signature, kind, remedy;
  } kKinds[] = {{0, "\x1f\x8b", "a gzip archive", unpack},
                {0, "7z\xbc\xaf", "a 7-Zip archive", unpack},
                {0, "\x89HDF", "an HDF5 file, such as a Keras model"},
                {0, "GGUF", "a GGUF file"},
                {4, "TFL3", "a TensorFlow Lite model"},
                {4, "ORTM", "in onnxruntime's own format"},
                {0, "\x89GCM", "a compiled graphc module"},
                {0, "\x93NUMPY", "a NumPy array"},
                {0, "\x89PNG", "a PNG image"},
                {0, "\xff\xd8\xff", "a JPEG image"},
                {8, "WEBP", "a WebP image", save},
                {4, "ftyphei", "a HEIC image", save},
                {4, "ftypavif", "an AVIF image", save},
                {0, "GIF8", "a GIF image", save},
                {0, "II*\0"sv, "a TIFF image", save},
                {0, "MM\0*"sv, "a TIFF image", save},
                {0, "BM", "a BMP image", save}};
  for (const auto &[offset, signature, kind, remedy] : kKinds)
    if (at(offset, signature))
      return is(kind, remedy);
  return std::nullopt;
}

} // namespace graphc
