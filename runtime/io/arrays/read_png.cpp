#include <png.h>

#include <csetjmp>
#include <cstring>

#include "runtime/array/writer.h"
#include "runtime/base/interrupt.h"
#include "runtime/io/arrays/images.h"

// By libpng's classic interface, as the simplified one applies gamma and garbles interlaced files of 16 bits.
namespace nnp::io {
namespace {

constexpr double max_png_pixels = 1e8;
constexpr double most_that_deflate_packs = 1032;

class PngReader {
 public:
  explicit PngReader(const File& file) : file_(file), rest_(file.bytes) {
    png_ = png_create_read_struct(PNG_LIBPNG_VER_STRING, this, give_up, [](png_structp, const char*) {});
    info_ = png_create_info_struct(png_);
    if (!info_) throw std::bad_alloc();
    png_set_read_fn(png_, this, supply);
  }
  ~PngReader() { png_destroy_read_struct(&png_, &info_, nullptr); }
  PngReader(const PngReader&) = delete;
  PngReader& operator=(const PngReader&) = delete;

  Array read() {
    call([&] { png_read_info(png_, info_); });
    const std::size_t width = png_get_image_width(png_, info_);
    const std::size_t height = png_get_image_height(png_, info_);
    if (1.0 * width * height > max_png_pixels) {
      file_.fail("the picture has {} by {} pixels, and the limit is {:.0f}", width, height, max_png_pixels);
    }
    if (height * png_get_rowbytes(png_, info_) > most_that_deflate_packs * file_.bytes.size()) {
      file_.fail("the header promises {} by {} pixels, but the file is cut off", width, height);
    }
    const std::vector<png_byte> samples = read_samples(height);
    const std::size_t channels = png_get_channels(png_, info_);
    const std::size_t sample_size = png_get_bit_depth(png_, info_) / 8;
    const png_byte* pixel = samples.data();
    return generate_array({height, width}, true, [&](std::span<double> block) {
      for (double& ink : block) {
        ink = ink_of_pixel(pixel, channels, sample_size);
        pixel += channels * sample_size;
      }
    });
  }

 private:
  // Grey or red, green and blue, and then perhaps the opacity.
  static double ink_of_pixel(const png_byte* pixel, std::size_t channels, std::size_t sample_size) {
    const auto sample = [&](std::size_t at) { return sample_size == 1 ? pixel[at] : png_get_uint_16(pixel + 2 * at); };
    const double white = sample_size == 1 ? 255 : 65535;
    // The luma of ITU-R BT.601, in whole numbers so that a grey stays exact.
    const double grey = channels < 3 ? sample(0) : (299 * sample(0) + 587 * sample(1) + 114 * sample(2)) / 1000.0;
    return (white - grey) / white * (channels % 2 == 0 ? sample(channels - 1) / white : 1);
  }

  // Of 8 or 16 bits, with a palette's colours and clear entries written out.
  std::vector<png_byte> read_samples(std::size_t height) {
    int passes = 0;
    call([&] {
      png_set_expand(png_);
      passes = png_set_interlace_handling(png_);
      png_read_update_info(png_, info_);
    });
    const std::size_t row_size = png_get_rowbytes(png_, info_);
    std::vector<png_byte> samples(height * row_size);
    for (std::size_t row = 0; row < passes * height; ++row) {
      check_interrupt();
      call([&] { png_read_row(png_, &samples[row % height * row_size], nullptr); });
    }
    return samples;
  }

  // libpng leaves a fault by longjmp, so `calls` must hold nothing that has a destructor.
  void call(const auto& calls) {
    if (setjmp(png_jmpbuf(png_)) != 0) file_.fail("the PNG picture is damaged or cut off ({})", fault_);
    calls();
  }

  static void give_up(png_structp png, const char* message) {
    static_cast<PngReader*>(png_get_error_ptr(png))->fault_ = message;
    png_longjmp(png, 1);
  }

  static void supply(png_structp png, png_bytep out, std::size_t size) {
    std::string_view& rest = static_cast<PngReader*>(png_get_io_ptr(png))->rest_;
    if (size > rest.size()) png_error(png, "it ends too soon");
    std::memcpy(out, rest.data(), size);
    rest.remove_prefix(size);
  }

  const File& file_;
  std::string_view rest_;
  std::string fault_;
  png_structp png_ = nullptr;
  png_infop info_ = nullptr;
};

}  // namespace

bool is_png(const File& file) { return file.bytes.starts_with("\x89PNG"); }

Array read_png(const File& file) { return PngReader(file).read(); }

}  // namespace nnp::io
