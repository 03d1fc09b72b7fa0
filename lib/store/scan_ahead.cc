#include "store/scan_ahead.h"

#include <algorithm>
#include <condition_variable>
#include <mutex>
#include <optional>
#include <thread>
#include <utility>
#include <vector>

#include "base/status_macros.h"

namespace hpcsched::store {
namespace {

// Copies of rows, about as many as a core's cache holds.
class RowBatch {
 public:
  bool IsFull() const { return values_.size() * sizeof(SqlValue) + bytes_ >= kBytes; }

  void Add(const Row& row) {
    columns_ = row.values().size();
    for (const SqlValue& value : row.values()) {
      const auto* bytes = std::get_if<absl::string_view>(&value);
      values_.push_back(bytes != nullptr ? Keep(*bytes) : value);
    }
  }

  // Whether `visit` wants more.
  absl::StatusOr<bool> Visit(Database::RowVisitor visit) const {
    for (size_t start = 0; start < values_.size(); start += columns_) {
      ASSIGN_OR_RETURN(const bool more, visit(Row({&values_[start], columns_})));
      if (!more) return false;
    }
    return true;
  }

 private:
  static constexpr size_t kBytes = 256 << 10;

  // A block never grows past its first capacity, so what is in it stays in place.
  SqlValue Keep(absl::string_view bytes) {
    if (blocks_.empty() || blocks_.back().capacity() - blocks_.back().size() < bytes.size()) {
      blocks_.emplace_back().reserve(std::max(kBytes / 4, bytes.size()));
    }
    std::vector<char>& block = blocks_.back();
    bytes_ += bytes.size();
    block.insert(block.end(), bytes.begin(), bytes.end());
    return absl::string_view(block.data() + (block.size() - bytes.size()), bytes.size());
  }

  std::vector<std::vector<char>> blocks_;
  std::vector<SqlValue> values_;
  size_t columns_ = 0;
  size_t bytes_ = 0;
};

// Passes one batch at a time between two threads, until either closes it.
class BatchHandover {
 public:
  bool Give(RowBatch batch) {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [this] { return closed_ || !batch_; });
    if (!closed_) batch_ = std::move(batch);
    changed_.notify_one();
    return !closed_;
  }
  std::optional<RowBatch> Take() {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [this] { return closed_ || batch_; });
    changed_.notify_one();
    return std::exchange(batch_, std::nullopt);
  }
  void Close() {
    const std::lock_guard lock(mutex_);
    closed_ = true;
    changed_.notify_one();
  }

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  std::optional<RowBatch> batch_;
  bool closed_ = false;
};

}  // namespace

absl::Status ScanAhead(Database& database, const char* sql, Database::RowVisitor visit) {
  BatchHandover handover;
  absl::Status fetched;
  std::thread fetcher([&] {
    RowBatch batch;
    fetched = database.Scan(sql, {}, [&](const Row& row) -> absl::StatusOr<bool> {
      batch.Add(row);
      return !batch.IsFull() || handover.Give(std::exchange(batch, {}));
    });
    handover.Give(std::move(batch));
    handover.Close();
  });
  absl::StatusOr<bool> more = true;
  while (more.value_or(false)) {
    const std::optional<RowBatch> batch = handover.Take();
    if (!batch) break;
    more = batch->Visit(visit);
  }
  handover.Close();
  fetcher.join();
  return more.ok() ? fetched : more.status();
}

}  // namespace hpcsched::store
