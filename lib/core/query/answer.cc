#include "core/query/answer.h"

#include <utility>
#include <variant>

#include "core/query/answers.h"

namespace hpcsched {

QueryReply Answer(const Query& query, const QueryContext& context) {
  return std::visit(
      [&context](const auto& question) -> QueryReply {
        auto answer = query::AnswerTo(question, context);
        if (!answer.ok()) return Refusal{std::move(answer).status()};
        return *std::move(answer);
      },
      query);
}

}  // namespace hpcsched
