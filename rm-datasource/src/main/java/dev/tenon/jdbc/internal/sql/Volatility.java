package dev.tenon.jdbc.internal.sql;

import java.util.Set;
import java.util.stream.IntStream;

/** Tells which expressions may give another value when they are evaluated again. */
public final class Volatility {
    private static final Set<String> CLOCK_FUNCTIONS = SqlToken.words(
            "NOW SYSDATE CURDATE CURTIME UNIX_TIMESTAMP CLOCK_TIMESTAMP STATEMENT_TIMESTAMP TIMEOFDAY TRANSACTION_TIMESTAMP");
    private static final Set<String> CLOCK_WORDS = SqlToken.words(
            "CURRENT_TIMESTAMP CURRENT_DATE CURRENT_TIME LOCALTIME LOCALTIMESTAMP UTC_DATE UTC_TIME UTC_TIMESTAMP");
    private static final Set<String> RANDOM_FUNCTIONS = SqlToken.words("""
            RAND RANDOM RANDOM_BYTES RANDOM_NORMAL RANDOM_UUID SECURE_RAND UUID UUID_SHORT UUID_V4 UUID_V7 UUIDV4
            UUIDV7 SYS_GUID GEN_RANDOM_UUID UUID_GENERATE_V4 NEXTVAL LASTVAL LAST_INSERT_ID ROW_COUNT FOUND_ROWS
            ROWNUM""");

    private static final Set<String> FRESH_FUNCTIONS = SqlToken.words("""
            RANDOM_UUID UUID UUID_SHORT UUID_V4 UUID_V7 UUIDV4 UUIDV7 SYS_GUID GEN_RANDOM_UUID UUID_GENERATE_V4
            NEXTVAL""");

    private Volatility() {}

    public static boolean usesClock(TokenSpan span) {
        return span.hasAnyWord(CLOCK_WORDS) || calls(span, CLOCK_FUNCTIONS);
    }

    /** Whether it draws on chance, a sequence or a counter. */
    public static boolean isRandom(TokenSpan span) {
        return calls(span, RANDOM_FUNCTIONS) || span.hasAnyWord(":=", "TABLESAMPLE") || isFresh(span);
    }

    /** Whether it draws a value that has not been drawn before. */
    public static boolean isFresh(TokenSpan span) {
        return calls(span, FRESH_FUNCTIONS)
                || IntStream.range(span.from(), span.to()).anyMatch(i -> span.is(i, "NEXT", "VALUE", "FOR"));
    }

    public static boolean isFresh(String expression, Syntax syntax) {
        try {
            return isFresh(Lexer.read(expression, syntax, false).all());
        } catch (UnreadableSqlException e) {
            return false;
        }
    }

    /** The names are in upper case. */
    public static boolean calls(TokenSpan span, Set<String> functions) {
        return IntStream.range(span.from(), span.to())
                .anyMatch(i -> functions.contains(span.word(i)) && span.is(i + 1, "("));
    }
}
