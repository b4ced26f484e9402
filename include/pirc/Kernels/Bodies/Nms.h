#ifndef PIRC_KERNELS_BODIES_NMS_H
#define PIRC_KERNELS_BODIES_NMS_H

#include "pirc/Kernels/Bodies/Boxes.h"
#include "pirc/Kernels/Bodies/Polygon.h"
#include "pirc/Kernels/Body.h"

namespace pirc::body {
template <class T>
struct Candidate {
  bool beats(const Candidate &other) const {
    return score > other.score || (score == other.score && id < other.id);
  }
  T score;
  int64_t id;
};

/// Moves the best `most` candidates, or all for a negative one, to the front in
/// order, and counts them. It is a heapsort, as bodies have no standard
/// library.
template <class T>
int64_t rankBest(Candidate<T> *list, int64_t count, int64_t most) {
  Candidate<T> *last = list + count - 1;
  auto swapAndSink = [&](int64_t at, int64_t from, int64_t size) {
    Candidate<T> sinking = last[-from];
    last[-from] = last[-at];
    for (int64_t child; (child = 2 * at + 1) < size; at = child) {
      child += child + 1 < size && last[-child - 1].beats(last[-child]);
      if (!last[-child].beats(sinking))
        break;
      last[-at] = last[-child];
    }
    last[-at] = sinking;
  };
  for (int64_t at = count / 2 - 1; at >= 0; --at)
    swapAndSink(at, at, count);
  most = most < 0 ? count : std::min(most, count);
  for (int64_t size = count - 1; size >= count - most; --size) {
    countWork(256);
    swapAndSink(0, size, size);
  }
  return most;
}

template <class T>
struct Greedy {
  /// Keeps up to `most` candidates that overlap no earlier kept one too much.
  template <class BoxOf>
  int64_t operator()(Team team, Candidate<T> *list, int64_t count, BoxOf boxOf,
                     int64_t most = -1) const {
    int64_t kept = 0;
    T allowed = threshold;
    for (int64_t i = 0; i < count && kept != most; ++i) {
      auto box = boxOf(list[i].id);
      int64_t passed = team.rank;
      while (passed < kept &&
             box.overlap(boxOf(list[passed].id), offset) <= allowed)
        passed += team.size;
      countWork(16 * passed);
      if (team.sum(int(passed < kept)) > 0)
        continue;
      if (team.rank == 0)
        list[kept] = list[i];
      ++kept;
      team.meet();
      allowed *= eta < 1 && allowed > T(0.5) ? eta : 1;
    }
    return kept;
  }
  T threshold, eta, offset;
};

template <class T>
struct Decay {

  /// A later candidate may end with a better score, so it cannot stop early.
  template <class BoxOf>
  int64_t operator()(Team team, Candidate<T> *list, int64_t count, BoxOf boxOf,
                     int64_t) const {
    T *own = worst + (list - lists);
    auto overlapOf = [&](int64_t i, int64_t j) {
      return boxOf(list[i].id).overlap(boxOf(list[j].id), offset);
    };
    // A team takes a candidate each, so it finds all the overlaps first.
    for (int64_t i = team.rank; team.size > 1 && i < count; i += team.size) {
      T most = 0;
      for (int64_t j = 0; j < i; ++j)
        most = std::max(most, overlapOf(i, j));
      own[i] = most;
    }
    team.meet();
    for (int64_t i = team.rank; i < count; i += team.size) {
      countWork(32 * i);
      T factor = 1, most = 0;
      for (int64_t j = 0; j < i; ++j) {
        T overlap = overlapOf(i, j);
        most = std::max(most, overlap);
        factor = std::min(
            factor,
            isGaussian ? std::exp((own[j] * own[j] - overlap * overlap) * sigma)
                       : (1 - overlap) / (1 - own[j]));
      }
      if (team.size == 1)
        own[i] = most;
      list[i].score *= factor;
    }
    team.meet();
    int64_t kept = 0;
    for (int64_t i = 0; team.rank == 0 && i < count; ++i)
      if (list[i].score > threshold)
        list[kept++] = list[i];
    return team.sum(kept);
  }
  const Candidate<T> *lists;
  /// For each candidate, its largest overlap with a better one.
  T *worst;
  T threshold, sigma, offset;
  bool isGaussian;
};

/// An image's candidates have the ids `label * boxes + box`, and room for all.
template <class T>
struct Detections {
  int64_t boxesIn(int64_t image) const {
    return starts[image + 1] - starts[image];
  }
  Candidate<T> *listOf(int64_t image) const {
    return lists + starts[image] * classes;
  }
  /// The position of a candidate's box among all boxes.
  int64_t indexOf(int64_t image, int64_t id) const {
    int64_t row = starts[image] + id % boxesIn(image);
    return sharesBoxes ? row : row * classes + id / boxesIn(image);
  }
  T scoreOf(int64_t image, int64_t id) const {
    return scores[sharesBoxes ? starts[image] * classes + id
                              : indexOf(image, id)];
  }
  const T *cornersOf(int64_t image, int64_t id) const {
    return boxes + coordinates * indexOf(image, id);
  }

  const T *boxes, *scores;
  const int64_t *starts;
  Candidate<T> *lists;
  int64_t *classCounts, *imageCounts;
  /// A box has four coordinates, and a polygon more.
  int64_t classes, coordinates;
  bool sharesBoxes;
};

template <class T, class Suppress>
struct SuppressClass {
  void operator()(int64_t item, Team team) const {
    int64_t image = item / all.classes, label = item % all.classes,
            first = label * all.boxesIn(image);
    Candidate<T> *list = all.listOf(image) + first;
    int64_t &listed = all.classCounts[item];
    if (team.rank == 0)
      listed = 0;
    team.meet();
    // In any order, as they are ranked next.
    for (int64_t id = first + team.rank;
         label != background && id < first + all.boxesIn(image);
         id += team.size)
      if (T score = all.scoreOf(image, id); score > threshold)
        list[takeTurn(listed)] = {score, id};
    team.meet();
    int64_t count = team.sum(team.rank == 0 ? rankBest(list, listed, most) : 0);
    team.meet();
    auto boxOf = [&](int64_t id) {
      return Box<T>::at(all.cornersOf(image, id));
    };
    auto polygonOf = [&](int64_t id) {
      return Polygon<T>{all.cornersOf(image, id), all.coordinates / 2};
    };
    count = all.coordinates == 4
                ? suppress(team, list, count, boxOf, mostKept)
                : suppress(team, list, count, polygonOf, mostKept);
    if (team.rank == 0)
      listed = count;
  }
  Detections<T> all;
  Suppress suppress;
  /// The best of an image include no more than `mostKept` of one class.
  int64_t background, most, mostKept;
  T threshold;
};

template <class T>
struct KeepBestOfImage {
  void operator()(int64_t image) const {
    Candidate<T> *list = all.listOf(image);
    int64_t count = 0, boxes = all.boxesIn(image);
    for (int64_t label = 0; label < all.classes; ++label)
      for (int64_t i = 0; i < all.classCounts[image * all.classes + label]; ++i)
        list[count++] = list[label * boxes + i];
    count = all.imageCounts[image] = rankBest(list, count, most);
    // Paddle lists by class, and then by score if classes share their boxes, or
    // else by box.
    auto precedes = [&](Candidate<T> a, Candidate<T> b) {
      return all.sharesBoxes ? a.id / boxes < b.id / boxes : a.id < b.id;
    };
    for (int64_t i = 1; groupsByClass && i < count; ++i) {
      Candidate<T> next = list[i];
      int64_t at = i;
      for (; at > 0 && precedes(next, list[at - 1]); --at)
        list[at] = list[at - 1];
      list[at] = next;
      countWork(32 * (i - at));
    }
  }
  Detections<T> all;
  int64_t most;
  bool groupsByClass;
};

template <class T>
struct WriteDetections {
  void operator()(int64_t image) const {
    for (int64_t i = 0, row = firstRows[image]; i < all.imageCounts[image];
         ++i, ++row) {
      Candidate<T> kept = all.listOf(image)[i];
      int64_t label = kept.id / all.boxesIn(image);
      T *own = out + (2 + all.coordinates) * row;
      own[0] = T(label);
      own[1] = kept.score;
      for (int64_t k = 0; k < all.coordinates; ++k)
        own[2 + k] = all.cornersOf(image, kept.id)[k];
      storeOptional(indices, row, all.indexOf(image, kept.id));
    }
  }
  Detections<T> all;
  const int64_t *firstRows;
  T *out;
  int32_t *indices;
};

/// A box as Paddle's `nms` sees it: its area has a sign, and NaN suppresses
/// nothing.
template <class T>
struct SignedBox {
  T area() const { return box.width(0) * box.height(0); }
  T overlap(const SignedBox &other, T) const {
    T common = box.intersection(other.box).area(0),
      share = common / (area() + other.area() - common);
    return std::isnan(share) ? lowestOf<T>() : share;
  }
  Box<T> box;
};

template <class T>
struct SuppressInOrder {
  void operator()(int64_t, Team team) const {
    for (int64_t i = team.rank; i < count; i += team.size)
      list[i].id = i;
    team.meet();
    *kept = greedy(team, list, count, [&](int64_t id) {
      return SignedBox<T>{Box<T>::at(boxes + 4 * id)};
    });
  }
  const T *boxes;
  Candidate<T> *list;
  int64_t *kept;
  int64_t count;
  Greedy<T> greedy;
};

/// A candidate's id is that of its anchor, until its box is in `decoded`.
template <class T>
struct Propose {
  void operator()(int64_t image) const {
    int64_t total = pixels * perPixel, count = 0;
    Candidate<T> *list = lists + image * room;
    Box<T> *boxes = decoded + image * room;
    for (int64_t id = 0; id < total; ++id)
      list[id] = {
          scores[(image * perPixel + id % perPixel) * pixels + id / perPixel],
          id};

    T offset = greedy.offset, height = imageShapes[2 * image],
      width = imageShapes[2 * image + 1];
    for (int64_t i = 0, best = rankBest(list, total, mostBefore); i < best;
         ++i) {
      int64_t id = list[i].id;
      const T *own = deltas + (image * perPixel + id % perPixel) * 4 * pixels +
                     id / perPixel;
      Box<T> box = Box<T>::at(anchors + 4 * id)
                       .moved(
                           [&](int k) {
                             return own[k * pixels] * variances[4 * id + k];
                           },
                           offset, T(std::log(1000.0 / 16)))
                       .clipped(width - offset, height - offset);
      T w = box.width(offset), h = box.height(offset);
      if (w >= leastSize && h >= leastSize &&
          (offset == 0 ||
           (box.x1 + w / 2 <= width && box.y1 + h / 2 <= height))) {
        boxes[count] = box;
        list[count] = {list[i].score, count};
        ++count;
      }
    }
    if (count == 0) {
      boxes[0] = {};
      list[count++] = {};
    }
    counts[image] = greedy.threshold <= 0
                        ? count
                        : greedy(
                              Team::alone(), list, count,
                              [&](int64_t id) { return boxes[id]; }, mostAfter);
  }
  const T *scores, *deltas, *imageShapes, *anchors, *variances;
  Candidate<T> *lists;
  Box<T> *decoded;
  int64_t *counts;
  int64_t pixels, perPixel, room, mostBefore, mostAfter;
  T leastSize;
  Greedy<T> greedy;
};

template <class T>
struct WriteProposals {
  void operator()(int64_t image) const {
    for (int64_t i = 0, row = firstRows[image]; i < from.counts[image];
         ++i, ++row) {
      Candidate<T> kept = from.lists[image * from.room + i];
      from.decoded[image * from.room + kept.id].save(boxes + 4 * row);
      scores[row] = kept.score;
    }
  }
  Propose<T> from;
  const int64_t *firstRows;
  T *boxes, *scores;
};
} // namespace pirc::body

#endif // PIRC_KERNELS_BODIES_NMS_H
