// Images keep what is copied into them, row after row. No kernel can read one.
#include <array>
#include <cstdlib>

#include "simulator/core/notes.hpp"
#include "simulator/driver/answers.hpp"
#include "simulator/driver/lists.hpp"
#include "simulator/driver/transfers.hpp"

namespace zesim {
namespace {

// By ze_image_format_layout_t. An image of a later layout, such as those for video, holds nothing.
constexpr std::array<std::uint32_t, 15> kPixelBytes = {1, 2, 4, 2, 4, 4, 8, 8, 16, 4, 4, 2, 2, 2, 1};

ze_result_t refuse_layout() {
  note_lacking("copies of images in video and three-channel layouts");
  return kUnsupported;
}

struct Image {
  static constexpr std::string_view kKind = "image";
  std::uint32_t pixel_bytes;
  ze_image_region_t whole;
  std::shared_ptr<char> pixels;  // a view shares its image's

  [[nodiscard]] std::size_t row_bytes() const { return std::size_t{whole.width} * pixel_bytes; }

  // Nothing if the region reaches outside.
  [[nodiscard]] std::optional<Box> box(const ze_image_region_t* wanted) const {
    ze_image_region_t part = wanted == nullptr ? whole : *wanted;
    part.height = std::max(part.height, 1U);
    part.depth = std::max(part.depth, 1U);
    const auto fits = [](std::uint64_t origin, std::uint64_t size, std::uint64_t all) { return origin + size <= all; };
    if (!fits(part.originX, part.width, whole.width) || !fits(part.originY, part.height, whole.height) ||
        !fits(part.originZ, part.depth, whole.depth)) {
      return std::nullopt;
    }
    return Box{
        pixels.get(),
        {part.originX * pixel_bytes, part.originY, part.originZ, part.width * pixel_bytes, part.height, part.depth},
        row_bytes(),
        row_bytes() * whole.height};
  }
};

ze_result_t create_image(const ze_image_desc_t* description, ze_image_handle_t* out) {
  if (description == nullptr) return kBadPointer;
  std::uint32_t layout = 0;  // newer ones are outside the range of the oldest headers' enum
  std::memcpy(&layout, &description->format.layout, sizeof layout);
  Image image{layout < kPixelBytes.size() ? kPixelBytes.at(layout) : 0,
              {.width = static_cast<std::uint32_t>(std::max<std::uint64_t>(description->width, 1)),
               .height = std::max(description->height, 1U),
               .depth = std::max(description->depth, 1U)}};
  if (description->type == ZE_IMAGE_TYPE_1DARRAY) image.whole.height = std::max(description->arraylevels, 1U);
  if (description->type == ZE_IMAGE_TYPE_2DARRAY) image.whole.depth = std::max(description->arraylevels, 1U);
  if (image.pixel_bytes == 0) return create(out, image);
  const std::size_t rows = std::size_t{image.whole.height} * image.whole.depth;
  image.pixels.reset(static_cast<char*>(std::calloc(rows, image.row_bytes())), std::free);
  return image.pixels ? create(out, image) : ZE_RESULT_ERROR_OUT_OF_DEVICE_MEMORY;
}

ze_result_t create_view(ze_image_handle_t image, ze_image_handle_t* out) { return create(out, state_of<Image>(image)); }

struct Part {
  ze_image_handle_t image;
  const ze_image_region_t* region = nullptr;
};

// Pitches of 0 mean no gaps.
struct Linear {
  const void* start;
  std::size_t pitch = 0;
  std::size_t slice_pitch = 0;
};

enum class Direction : std::uint8_t { to_image, from_image };

ze_result_t copy(ze_command_list_handle_t list, Part part, Direction direction, Linear linear,
                 const Ordering& ordering) {
  if (linear.start == nullptr) return kBadPointer;
  const auto image = share<Image>(part.image);
  if (!image->pixels) return refuse_layout();
  const auto box = image->box(part.region);
  if (!box) return kBadArgument;
  const std::size_t pitch = linear.pitch != 0 ? linear.pitch : box->region.width;
  const Box memory{static_cast<char*>(const_cast<void*>(linear.start)),
                   {0, 0, 0, box->region.width, box->region.height, box->region.depth},
                   pitch,
                   linear.slice_pitch != 0 ? linear.slice_pitch : pitch * box->region.height};
  return append_work(list, ordering, [image, pixels = *box, memory, direction, transfer = Transfer(channel::By::copy)] {
    direction == Direction::to_image ? copy_box(transfer, pixels, memory) : copy_box(transfer, memory, pixels);
  });
}

ze_result_t copy(ze_command_list_handle_t list, Part to, Part from, const Ordering& ordering) {
  const std::array images{share<Image>(to.image), share<Image>(from.image)};
  if (!images[0]->pixels || !images[1]->pixels) return refuse_layout();
  const auto target = images[0]->box(to.region);
  const auto source = images[1]->box(from.region);
  if (!target || !source || target->region.width < source->region.width ||
      target->region.height < source->region.height || target->region.depth < source->region.depth) {
    return kBadArgument;
  }
  return append_work(list, ordering, [images, to = *target, from = *source, transfer = Transfer(channel::By::copy)] {
    copy_box(transfer, to, from);
  });
}

}  // namespace

void offer_images() {
  OFFER(zeImageCreate, [](auto, auto, auto* description, auto* out) { return create_image(description, out); });
  DESTROYS(zeImageDestroy, image);
  OFFER(zeImageViewCreateExp, [](auto, auto, auto, auto image, auto* out) { return create_view(image, out); });
  offer("zeImageViewCreateExt", [](ze_context_handle_t, ze_device_handle_t, const void*, ze_image_handle_t image,
                                   ze_image_handle_t* out) { return create_view(image, out); });
  OFFER(zeImageGetProperties, [](auto, auto, auto* properties) { return describe(properties, [](auto&) {}); });

  OFFER(zeCommandListAppendImageCopy,
        [](auto list, auto to, auto from, auto... ordering) { return copy(list, {to}, Part{from}, {ordering...}); });
  OFFER(zeCommandListAppendImageCopyRegion,
        [](auto list, auto to, auto from, auto* to_region, auto* from_region, auto... ordering) {
          return copy(list, {to, to_region}, Part{from, from_region}, {ordering...});
        });
  OFFER(zeCommandListAppendImageCopyToMemory, [](auto list, auto* to, auto image, auto* region, auto... ordering) {
    return copy(list, {image, region}, Direction::from_image, {to}, {ordering...});
  });
  OFFER(zeCommandListAppendImageCopyFromMemory, [](auto list, auto image, auto* from, auto* region, auto... ordering) {
    return copy(list, {image, region}, Direction::to_image, {from}, {ordering...});
  });
  OFFER(zeCommandListAppendImageCopyToMemoryExt,
        [](auto list, auto* to, auto image, auto* region, auto pitch, auto slice_pitch, auto... ordering) {
          return copy(list, {image, region}, Direction::from_image, {to, pitch, slice_pitch}, {ordering...});
        });
  OFFER(zeCommandListAppendImageCopyFromMemoryExt,
        [](auto list, auto image, auto* from, auto* region, auto pitch, auto slice_pitch, auto... ordering) {
          return copy(list, {image, region}, Direction::to_image, {from, pitch, slice_pitch}, {ordering...});
        });
}

}  // namespace zesim
