#include "pirc/Support/Npy.h"

#include "pirc/Support/Memory.h"
#include "pirc/Support/Message.h"

#include <charconv>
#include <cstring>

using namespace pirc;
using std::string_view;

static constexpr string_view kMagic = "\x93NUMPY";

/// NumPy's code for a dtype, such as "f4"; empty if it has none.
static std::string codeOf(DType dtype) {
  if (dtype == DType::BF16)
    return "";
  string_view kind = dtype == DType::Bool ? "b" : nameOf(dtype).substr(0, 1);
  return message(kind, sizeOf(dtype));
}

/// The header's text from the value of `key` on.
static string_view valueOf(string_view header, string_view key) {
  size_t start = header.find(':', header.find(key));
  if (start != string_view::npos)
    start = header.find_first_not_of(" '\"", start + 1);
  require(start != string_view::npos, "its header has no '", key, "'");
  return header.substr(start);
}

static DType parseCode(string_view descr) {
  for (DType dtype : kAnyDType.members())
    if (descr.size() > 1 && descr.substr(1) == codeOf(dtype))
      return dtype;
  fail("NumPy's dtype '", descr, "' is not supported");
}

static Dims parseShape(string_view text) {
  size_t close = text.find(')');
  require(text.starts_with('(') && close != string_view::npos,
          "its header has a malformed shape");
  Dims shape;
  text = text.substr(0, close);
  for (size_t at = 1; (at = text.find_first_not_of(" ,L", at)) < text.size();) {
    int64_t size = -1;
    at =
        std::from_chars(&text[at], text.data() + close, size).ptr - text.data();
    require(size >= 0, "its header has a malformed shape");
    shape.append(size);
  }
  return shape;
}

static void copyFromColumnMajor(std::string_view source, const Tensor &tensor) {
  size_t size = sizeOf(tensor.dtype);
  for (int64_t i = 0, count = tensor.numElements(); i < count; ++i) {
    int64_t from = 0;
    for (int64_t axis = tensor.rank() - 1, rest = i; axis >= 0; --axis) {
      from = from * tensor.shape[axis] + rest % tensor.shape[axis];
      rest /= tensor.shape[axis];
    }
    std::memcpy(tensor.as<char>() + i * size, &source[from * size], size);
  }
}

static void swapBytes(const Tensor &tensor) {
  size_t size =
      sizeOf(tensor.dtype) / (kComplex.contains(tensor.dtype) ? 2 : 1);
  char *end = tensor.as<char>() + tensor.numBytes();
  for (char *word = tensor.as<char>(); word != end; word += size)
    std::reverse(word, word + size);
}

Tensor pirc::parseNpy(string_view file) {
  require(!file.starts_with("PK"),
          "it is a .npz archive; save one array with numpy.save");
  require(file.starts_with(kMagic), "it is not a .npy file");
  require(file.size() >= 12, "it is truncated");
  int version = static_cast<uint8_t>(file[6]);
  require(version >= 1 && version <= 3, "its .npy version, ", version,
          ", is unknown");
  size_t lengthBytes = version == 1 ? 2 : 4;
  size_t length = 0;
  std::memcpy(&length, &file[8], lengthBytes);
  file.remove_prefix(8 + lengthBytes);
  require(file.size() >= length, "it is truncated");
  string_view header = file.substr(0, length);
  file.remove_prefix(length);

  string_view descr = valueOf(header, "descr");
  descr = descr.substr(0, descr.find_first_of("'\""));
  TensorView type{parseCode(descr), parseShape(valueOf(header, "shape"))};
  require(file.size() >= type.numBytes(), "it is truncated: ", type, " takes ",
          type.numBytes(), " bytes, and ", file.size(), " are there");

  Tensor tensor = Tensor::allocate(type.dtype, type.shape);
  if (valueOf(header, "fortran_order").starts_with("True"))
    copyFromColumnMajor(file, tensor);
  else
    file.copy(tensor.as<char>(), tensor.numBytes());
  if (descr.starts_with('>'))
    swapBytes(tensor);
  return tensor;
}

std::string pirc::npyHeader(const TensorView &tensor) {
  std::string code = codeOf(tensor.dtype);
  require(!code.empty(), "NumPy has no ", tensor.dtype);
  std::string text =
      message("{'descr': '<", code, "', 'fortran_order': False, 'shape': (");
  for (int64_t size : tensor.shape)
    text += message(size, ", ");
  text += ")}";
  constexpr size_t kPrefixSize = 10;
  size_t length = roundUp(kPrefixSize + text.size() + 1, 64) - kPrefixSize;
  text.resize(length - 1, ' ');
  std::string header(kMagic);
  header += {1, 0, static_cast<char>(length), static_cast<char>(length >> 8)};
  return header + text + '\n';
}
