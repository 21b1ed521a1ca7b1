package dev.tenon.jdbc.internal.sql;

import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Finds the parts of a statement that has writes inside its WITH clause. */
final class WithWritesParser {
    private WithWritesParser() {}

    /** Null if a write stands anywhere else, or is a MERGE. */
    static Plan.@Nullable WithWrites parse(TokenSpan all) {
        if (!all.startsWith("WITH") || !all.syntax().has(Syntax.Feature.WRITES_IN_WITH)) {
            return null;
        }
        int first = all.from() + (all.is(all.from() + 1, "RECURSIVE") ? 2 : 1);
        List<Plan.WithWrites.Expression> expressions = new ArrayList<>();
        int end = first - 1;
        do {
            int start = end + 1;
            int open = all.find(all.find(start, "AS"), "(");
            if (open == all.to() || !isFollowed(all.inside(open))) {
                return null;
            }
            end = all.next(open);
            expressions.add(new Plan.WithWrites.Expression(all.part(start, end), write(all.inside(open))));
        } while (all.is(end, ","));
        TokenSpan main = all.after(end);
        return isFollowed(main)
                ? new Plan.WithWrites(
                        ReferencedNames.ofBody(all), all, all.before(first), expressions, main, write(main))
                : null;
    }

    private static boolean isFollowed(TokenSpan statement) {
        boolean isWrite = write(statement) != null;
        return (isWrite || (statement.isQuery() && !statement.hasAnyWord("INTO")))
                && !SqlAnalyzer.hasNestedWrite(statement, isWrite ? SqlAnalyzer.verbAt(statement) : -1);
    }

    private static Plan.@Nullable Write write(TokenSpan statement) {
        int verbAt = SqlAnalyzer.verbAt(statement);
        Plan plan = switch (statement.word(verbAt)) {
            case "INSERT" -> InsertParser.parse(statement, verbAt);
            case "UPDATE", "DELETE" -> ModifyParser.parse(statement, verbAt);
            case "MERGE" -> throw new UnreadableSqlException("it has both a MERGE and a write inside WITH");
            default -> null;
        };
        if (plan instanceof Plan.Refused refused) {
            throw new UnreadableSqlException(refused.cause());
        }
        return (Plan.Write) plan;
    }
}
