package dev.tenon.jdbc.internal.sql;

import java.util.ArrayList;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * The body of a trigger that does nothing but set columns of its own row.
 *
 * @param stamps the columns that it sets from the clock
 * @param derived those that it computes from the row
 * @param calls the functions that it calls
 */
public record TriggerBody(Set<String> stamps, Set<String> derived, Set<QualifiedName> calls) {
    /** An undo runs in another session, where these give other values. */
    private static final Set<String> OF_SESSION = SqlToken.words("""
            USER CURRENT_USER SESSION_USER SYSTEM_USER CURRENT_ROLE CURRENT_SETTING SET_CONFIG CONNECTION_ID CURRVAL
            TXID_CURRENT PG_CURRENT_XACT_ID PG_BACKEND_PID INET_CLIENT_ADDR CURRENT_QUERY""");

    /** Null if it may do anything else. Names are in lower case. */
    public static @Nullable TriggerBody of(TokenSpan body) {
        boolean looksBeyondRow = body.hasSubquery()
                || body.source().hasExecutableComment()
                || body.hasAnyWord(OF_SESSION)
                || body.text().toLowerCase(Locale.ROOT).matches("(?s).*'(now|today)'.*")
                || IntStream.range(body.from(), body.to())
                        .anyMatch(i -> body.token(i).kind() == SqlToken.Kind.VARIABLE);
        if (looksBeyondRow) {
            return null;
        }
        List<TokenSpan> conditions = new ArrayList<>();
        List<Assignment> assignments = new ArrayList<>();
        try {
            for (TokenSpan statement : body.split(";")) {
                TokenSpan action = afterOpenings(statement, conditions);
                if (!action.text().toUpperCase(Locale.ROOT).matches("|NULL|END(\\s+IF)?|RETURN\\s+NEW")
                        && !returnsEqualRow(statement, conditions)) {
                    assignments.addAll(
                            Assignment.parse(action.after(action.from() + (action.startsWith("SET") ? 1 : 0))));
                }
            }
        } catch (UnreadableSqlException otherStatement) {
            return null;
        }
        return classify(conditions, assignments);
    }

    public static TriggerBody stamping(String column) {
        return new TriggerBody(Set.of(column.toLowerCase(Locale.ROOT)), Set.of(), Set.of());
    }

    public static TriggerBody deriving(String column) {
        return new TriggerBody(Set.of(), Set.of(column.toLowerCase(Locale.ROOT)), Set.of());
    }

    /** The old row may stand for the new one in the branch where the two are equal. */
    private static boolean returnsEqualRow(TokenSpan statement, List<TokenSpan> conditions) {
        return statement.text().matches("(?i)ELSE\\s+RETURN\\s+OLD")
                && conditions.size() == 1
                && conditions
                        .get(0)
                        .text()
                        .replaceAll("(?i)ROW|[\\s().*]", "")
                        .matches("(?i)NEWISDISTINCTFROMOLD|OLDISDISTINCTFROMNEW");
    }

    private static TokenSpan afterOpenings(TokenSpan statement, List<TokenSpan> conditions) {
        int at = statement.from();
        while (true) {
            if (statement.is(at, "BEGIN") || statement.is(at, "ELSE") || statement.is(at, "DECLARE", "BEGIN")) {
                at++;
            } else if (Set.of("IF", "ELSIF", "ELSEIF").contains(statement.word(at))) {
                int then = statement.find(at, "THEN");
                conditions.add(statement.part(at + 1, then));
                at = then + 1;
            } else {
                return statement.after(at);
            }
        }
    }

    private static @Nullable TriggerBody classify(List<TokenSpan> conditions, List<Assignment> assignments) {
        TriggerBody found = new TriggerBody(new HashSet<>(), new HashSet<>(), new HashSet<>());
        Set<String> inputs = new HashSet<>();
        for (Assignment assignment : assignments) {
            String column = assignment.lastName().toLowerCase(Locale.ROOT);
            TokenSpan value = assignment.value();
            Set<String> used = columnsIn(value);
            boolean isStamp = Volatility.usesClock(value);
            boolean fillsGap =
                    (value.startsWith("COALESCE") || value.startsWith("IFNULL")) && used.equals(Set.of(column));
            if (assignment.path().size() != 2
                    || !assignment.path().get(0).equalsIgnoreCase("new")
                    || value.isEmpty()
                    || (isStamp && !used.isEmpty() && !fillsGap)) {
                return null;
            }
            (isStamp ? found.stamps : found.derived).add(column);
            used.remove(column);
            inputs.addAll(used);
        }
        List<TokenSpan> expressions = new ArrayList<>(conditions);
        assignments.forEach(assignment -> expressions.add(assignment.value()));
        expressions.forEach(
                expression -> found.calls.addAll(ReferencedNames.of(expression).calls()));
        found.derived.removeAll(found.stamps);
        boolean followsClock = !Collections.disjoint(inputs, found.stamps)
                || (!found.derived.isEmpty() && conditions.stream().anyMatch(Volatility::usesClock));
        return followsClock || expressions.stream().anyMatch(Volatility::isRandom) ? null : found;
    }

    private static Set<String> columnsIn(TokenSpan value) {
        return IntStream.range(value.from(), value.to())
                .filter(i -> value.is(i - 1, ".") && value.token(i).isName() && !value.is(i + 1, "("))
                .mapToObj(i -> value.name(i).toLowerCase(Locale.ROOT))
                .collect(Collectors.toCollection(HashSet::new));
    }
}
