#include "wire/codec.h"

#include <algorithm>
#include <cstring>
#include <random>
#include <string>
#include <vector>

#include <gmock/gmock.h>

#include "protocol/envelope.h"
#include "protocol/supervisor.h"

namespace hpcsched::wire {
namespace {

template <typename T>
T RoundTrip(const T& value) {
  return Decode<T>(Encode(value)).value();
}

std::string MessageOfWords(std::vector<uint64_t> words) {
  words.insert(words.begin(), uint64_t{words.size()} << 32);  // The table of one segment.
  return {reinterpret_cast<const char*>(words.data()), words.size() * sizeof(uint64_t)};
}

RequestEnvelope SampleSubmission() {
  JobRequest job = {.name = std::string("a\0b\xff", 4), .nice = -7};
  job.resources = {.min_nodes = 0,
                   .memory_per_node = Megabytes(int64_t{1} << 40),
                   .gres = {{.name = "", .type = "a100", .count = 2, .scope = GresScope::kTask}},
                   .distribution = {.nodes = NodeDistribution::kPlane, .pack = false}};
  job.partitions = {"", "gpu"};
  job.time_limit = absl::InfiniteDuration();
  job.begin = absl::FromUnixMicros(-1);
  job.deadline = absl::InfiniteFuture();
  return {
      .id = RequestId(UINT64_MAX),
      .request = SubmitRequest{.components = {job, {}},
                               .script = std::make_shared<BatchScript>(BatchScript{.text = "#!"}),
                               .watch = true}};
}

// `first` and `second` differ in one enumerator, which becomes one that no release has.
template <typename T>
absl::StatusOr<T> WithUnknownEnumerator(const T& first, const T& second) {
  std::string bytes = Encode(first);
  *std::ranges::mismatch(bytes, Encode(second)).in1 = '\x7f';
  return Decode<T>(bytes);
}

TEST(Codec, AnOrderToEndHoldsThoughItsCauseIsFromALaterRelease) {
  const auto order = [](EndCause cause) { return Order{.what = TerminateOrder{.cause = cause}}; };
  const Order read =
      WithUnknownEnumerator(order(EndCause::kPreempted), order(EndCause::kRequeued)).value();
  EXPECT_EQ(std::get<TerminateOrder>(read.what).cause, EndCause::kCancelled);
}

TEST(Codec, AnActionFromALaterReleaseIsNotTakenForAnother) {
  const auto request = [](JobAction action) {
    return RequestEnvelope{.request = JobActionRequest{.action = action}};
  };
  EXPECT_THAT(WithUnknownEnumerator(request(JobAction::kSignal), request(JobAction::kHold))
                  .status()
                  .message(),
              testing::HasSubstr("an enumerator is unknown"));
}

TEST(Codec, KeepsEveryKindOfField) {
  const RequestEnvelope sent = SampleSubmission();
  const RequestEnvelope read = RoundTrip(sent);
  const auto& submit = std::get<SubmitRequest>(read.request);
  const JobRequest& original = std::get<SubmitRequest>(sent.request).components[0];
  ASSERT_EQ(submit.components.size(), 2);
  const JobRequest& job = submit.components[0];
  EXPECT_EQ(read.id, sent.id);
  EXPECT_EQ(job.name, original.name);
  EXPECT_EQ(job.resources, original.resources);
  EXPECT_EQ(job.partitions, original.partitions);
  EXPECT_EQ(job.nice, -7);
  EXPECT_EQ(job.time_limit, absl::InfiniteDuration());
  EXPECT_EQ(job.begin, absl::FromUnixMicros(-1));
  EXPECT_EQ(job.deadline, absl::InfiniteFuture());
  EXPECT_EQ(submit.components[1].resources, Resources{});
  EXPECT_EQ(submit.script->text, "#!");
  EXPECT_TRUE(submit.watch);
  EXPECT_FALSE(submit.attached);
}

TEST(Codec, TellsEmptyFromUnset) {
  const EditReservationRequest edit = {.node_list = "", .users = std::vector<std::string>()};
  const auto read =
      std::get<EditReservationRequest>(RoundTrip(RequestEnvelope{.request = edit}).request);
  EXPECT_EQ(read.users, std::vector<std::string>());
  EXPECT_EQ(read.node_list, "");
  EXPECT_EQ(read.partition, std::nullopt);
}

TEST(Codec, KeepsStatusesBitstringsAndIndexSets) {
  const absl::Status refused = absl::NotFoundError("two\nlines");
  EXPECT_EQ(RoundTrip(Refusal{refused}).status, refused);

  const Bitstring held = Bitstring::Of(130, {0, 64, 129});
  const IndexSet elements = IndexSet::Parse("1-999999:2,1000002").value();
  const Job job = RoundTrip(Job{.array = ArrayPart{.elements = elements},
                                .phase = Running{.run = hpcsched::Run{.held = held}}});
  EXPECT_EQ(job.array->elements, elements);
  EXPECT_EQ(std::get<Running>(job.phase).run->held, held);
  EXPECT_EQ(job.request, nullptr);
}

TEST(Codec, ReadsAMessageAtAnyAddress) {
  const std::string shifted = "x" + Encode(SampleSubmission());
  EXPECT_EQ(Decode<RequestEnvelope>(absl::string_view(shifted).substr(1))->id,
            RequestId(UINT64_MAX));
}

TEST(Codec, ReadsWhatAnOlderSchemaWrote) {
  // A struct of one data word and no pointers.
  const RequestEnvelope read =
      Decode<RequestEnvelope>(MessageOfWords({uint64_t{1} << 32, 42})).value();
  EXPECT_EQ(read.id, RequestId(42));
}

TEST(Codec, RefusesAnAlternativeThatItDoesNotKnow) {
  EXPECT_THAT(
      std::string(Decode<Notice>(MessageOfWords({uint64_t{1} << 32, 999})).status().message()),
      testing::HasSubstr("does not know"));
}

TEST(Codec, RefusesASmallMessageThatClaimsAHugeList) {
  // Envelope, request, submission, and a list whose tag claims 2^20 structs of no size.
  const uint64_t one_pointer = uint64_t{1} << 48;
  const std::string bytes = MessageOfWords(
      {one_pointer, one_pointer, one_pointer, (uint64_t{7} << 32) | 1, uint64_t{1} << 22});
  EXPECT_TRUE(absl::IsInvalidArgument(Decode<RequestEnvelope>(bytes).status()));

  // Padding lets such a list past the limit on traversal, but not past that on memory.
  std::vector<uint64_t> padded = {one_pointer, one_pointer, one_pointer, (uint64_t{7} << 32) | 1,
                                  uint64_t{50'000} << 2};
  padded.resize(50'000);
  EXPECT_THAT(std::string(Decode<RequestEnvelope>(MessageOfWords(padded)).status().message()),
              testing::HasSubstr("far more memory"));
}

TEST(Codec, RefusesEveryTruncation) {
  const std::string bytes = Encode(SampleSubmission());
  for (size_t size = 0; size < bytes.size(); ++size) {
    EXPECT_FALSE(Decode<RequestEnvelope>(bytes.substr(0, size)).ok()) << size;
  }
}

TEST(Codec, WhateverItAcceptsOfAChangedMessageIsAStableValue) {
  const std::string original = Encode(SampleSubmission());
  int refused = 0;
  for (unsigned seed = 0; seed < 2000; ++seed) {
    std::mt19937 random(seed);
    std::string bytes = original;
    for (int i = 0; i < 3; ++i) bytes[random() % bytes.size()] = static_cast<char>(random());
    const absl::StatusOr<RequestEnvelope> read = Decode<RequestEnvelope>(bytes);
    if (read.ok()) {
      EXPECT_EQ(Encode(RoundTrip(*read)), Encode(*read)) << "seed " << seed;
    } else {
      ++refused;
    }
  }
  EXPECT_GT(refused, 100);
}

}  // namespace
}  // namespace hpcsched::wire
