package dev.tenon.jdbc.internal.sql;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.tenon.jdbc.internal.Dialects;
import dev.tenon.jdbc.internal.sql.SqlToken.Kind;
import dev.tenon.jdbc.internal.sql.Syntax.Feature;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.EnumSet;
import java.util.List;
import java.util.Set;

/** Under any lexical rules, any text gives sound tokens or is unreadable, and the analysis answers without throwing. */
public final class LexerFuzzTarget {
    private static final int HEADER_BYTES = 3;

    private LexerFuzzTarget() {}

    /** The header's bits choose the rules, and whether the statement is prepared. */
    public static void fuzzerTestOneInput(byte[] input) {
        if (input.length < HEADER_BYTES) {
            return;
        }
        Set<Feature> features = EnumSet.noneOf(Feature.class);
        int bit = 0;
        for (Feature feature : Feature.values()) {
            if ((input[bit / 8] >> (bit % 8) & 1) != 0) {
                features.add(feature);
            }
            bit++;
        }
        String sql = new String(input, HEADER_BYTES, input.length - HEADER_BYTES, UTF_8);
        check(sql, new Syntax(features, Dialects.SETTING_WORDS), input[HEADER_BYTES - 1] < 0);
    }

    static void check(String sql, Syntax syntax, boolean prepared) {
        Plan plan = SqlAnalyzer.analyze(sql, syntax, prepared);
        for (QueryBlock block : ReadShape.of(sql, syntax, prepared, plan).blocks()) {
            block.filters().forEach(filter -> filter.terms().forEach(RequiredEquality::of));
        }
        List<SqlToken> tokens;
        try {
            tokens = Lexer.read(sql, syntax, prepared).tokens();
        } catch (UnreadableSqlException e) {
            assertThat(plan).isInstanceOf(Plan.Refused.class);
            return;
        }
        checkPositions(sql, tokens);
        checkBrackets(tokens);
        if (!tokens.isEmpty()
                && Set.of("INSERT", "UPDATE", "DELETE", "MERGE", "REPLACE")
                        .contains(tokens.get(0).word())) {
            assertThat(plan).as("the plan of a write").isNotInstanceOfAny(Plan.Read.class, Plan.Setting.class);
        }
    }

    private static void checkPositions(String sql, List<SqlToken> tokens) {
        int end = 0;
        for (SqlToken token : tokens) {
            assertThat(token.start()).isGreaterThanOrEqualTo(end);
            assertThat(token.end()).isBetween(token.start() + 1, sql.length());
            checkGap(sql.substring(end, token.start()));
            end = token.end();
        }
        checkGap(sql.substring(end));
    }

    /** Nothing is passed over but white space, and what starts like a comment or ends an executable one. */
    private static void checkGap(String gap) {
        String rest = gap.replaceFirst("^[\\x00-\\x20\\p{Z}]+", "");
        assertThat(rest.isEmpty()
                        || List.of("--", "#", "//", "/*", "*/").stream().anyMatch(rest::startsWith))
                .as("skipped text: %s", gap)
                .isTrue();
    }

    private static void checkBrackets(List<SqlToken> tokens) {
        Deque<SqlToken> open = new ArrayDeque<>();
        for (int i = 0; i < tokens.size(); i++) {
            if (tokens.get(i).kind() == Kind.OPEN) {
                open.push(tokens.get(i));
            } else if (tokens.get(i).kind() == Kind.CLOSE) {
                assertThat(open.pop().link()).isEqualTo(i);
            }
        }
        assertThat(open).isEmpty();
    }
}
