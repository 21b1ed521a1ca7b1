package dev.tenon.jdbc.internal.sql;

import dev.tenon.jdbc.internal.sql.SqlToken.Kind;
import dev.tenon.jdbc.internal.sql.Syntax.Feature;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.Locale;

/** Splits SQL into tokens as the server does, so that nothing in a string or a comment is taken for code. */
public final class Lexer {
    /** Bounds the recursion of everything that walks the tokens. */
    private static final int MAX_DEPTH = 500;

    private final String text;
    private final Syntax syntax;
    private final boolean prepared;
    private final List<SqlToken> tokens = new ArrayList<>();
    private final Deque<Integer> open = new ArrayDeque<>();
    private int at;
    private int parameters;
    private boolean inExecutableComment;
    private boolean hasExecutableComment;

    private Lexer(String text, Syntax syntax, boolean prepared) {
        this.text = text;
        this.syntax = syntax;
        this.prepared = prepared;
    }

    /**
     * Reads the whole text.
     *
     * @param prepared whether question marks are parameters
     * @throws UnreadableSqlException if a quote, a comment or a bracket is not closed
     */
    public static TokenizedSql read(String text, Syntax syntax, boolean prepared) {
        Lexer lexer = new Lexer(text, syntax, prepared);
        while (lexer.at < text.length()) {
            if (!lexer.skipBlank()) {
                lexer.token();
            }
        }
        if (!lexer.open.isEmpty()) {
            throw new UnreadableSqlException("a bracket is not closed");
        }
        return new TokenizedSql(text, lexer.tokens, syntax, lexer.hasExecutableComment);
    }

    private boolean skipBlank() {
        char c = text.charAt(at);
        if (c <= ' ' || (syntax.has(Feature.UNICODE_SPACES) && Character.isSpaceChar(c))) {
            at++;
        } else if (startsLineComment(c)) {
            boolean returnEnds = !syntax.has(Feature.ONLY_LINE_FEEDS);
            while (at < text.length() && peek(0) != '\n' && !(returnEnds && peek(0) == '\r')) {
                at++;
            }
        } else if (c == '/' && peek(1) == '*') {
            blockComment();
        } else if (inExecutableComment && c == '*' && peek(1) == '/') {
            inExecutableComment = false;
            at += 2;
        } else {
            return false;
        }
        return true;
    }

    private boolean startsLineComment(char c) {
        return switch (c) {
            case '-' -> peek(1) == '-' && (peek(2) <= ' ' || !syntax.has(Feature.DASHES_NEED_SPACE));
            case '#' -> syntax.has(Feature.HASH_COMMENTS);
            case '/' -> peek(1) == '/' && syntax.has(Feature.SLASH_COMMENTS);
            default -> false;
        };
    }

    private void blockComment() {
        at += 2;
        if (syntax.has(Feature.EXECUTABLE_COMMENTS) && (peek(0) == '!' || text.startsWith("M!", at))) {
            at = text.indexOf('!', at) + 1;
            skipDigits();
            inExecutableComment = true;
            hasExecutableComment = true;
            return;
        }
        for (int depth = 1; depth > 0; at++) {
            if (at >= text.length()) {
                throw new UnreadableSqlException("a comment is not closed");
            } else if (text.startsWith("*/", at)) {
                depth--;
                at++;
            } else if (text.startsWith("/*", at) && syntax.has(Feature.NESTED_COMMENTS)) {
                depth++;
                at++;
            }
        }
    }

    private void token() {
        int start = at;
        char c = text.charAt(at);
        if (c == '\'' || (c == '"' && syntax.has(Feature.DOUBLE_QUOTED_STRINGS))) {
            skipQuoted(syntax.has(Feature.BACKSLASH_ESCAPES));
            add(Kind.STRING, start, "");
        } else if (c == '"' || (c == '`' && syntax.has(Feature.BACKTICKS))) {
            skipQuoted(false);
            add(Kind.QUOTED_NAME, start, "");
        } else if ((c == 'E' || c == 'e') && peek(1) == '\'' && syntax.has(Feature.ESCAPE_STRINGS)) {
            at++;
            skipQuoted(true);
            add(Kind.STRING, start, "");
        } else if (c == '$' && syntax.has(Feature.DOLLAR_QUOTES) && skipDollarQuoted()) {
            add(Kind.STRING, start, "");
        } else if (c == '?') {
            questionMark();
        } else if (c == '@' && syntax.has(Feature.VARIABLES)) {
            variable();
        } else if (isWordPart(c)) {
            wordOrNumber();
        } else {
            symbol(c);
        }
    }

    private void skipQuoted(boolean backslashes) {
        char quote = text.charAt(at++);
        while (at < text.length()) {
            char c = text.charAt(at++);
            if ((c == '\\' && backslashes) || (c == quote && peek(0) == quote)) {
                at++;
            } else if (c == quote) {
                return;
            }
        }
        throw new UnreadableSqlException("a quote is not closed");
    }

    private boolean skipDollarQuoted() {
        int tagEnd = at + 1;
        while (tagEnd < text.length() && text.charAt(tagEnd) != '$' && isWordPart(text.charAt(tagEnd))) {
            tagEnd++;
        }
        if (isDigit(peek(1)) || !text.startsWith("$", tagEnd)) {
            return false;
        }
        String tag = text.substring(at, tagEnd + 1);
        int end = text.indexOf(tag, tagEnd + 1);
        if (end < 0) {
            throw new UnreadableSqlException("a dollar quote is not closed");
        }
        at = end + tag.length();
        return true;
    }

    private void questionMark() {
        int start = at++;
        if (syntax.has(Feature.QUESTION_OPERATORS) && peek(0) == '?') {
            at++;
            add(Kind.SYMBOL, start, "??");
        } else if (!prepared) {
            add(Kind.SYMBOL, start, "?");
        } else {
            skipDigits();
            int digits = at - start - 1;
            int number = digits > 0 && digits < 7 ? Integer.parseInt(text, start + 1, at, 10) - 1 : parameters++;
            tokens.add(new SqlToken(Kind.PARAMETER, start, at, "", number));
        }
    }

    private void variable() {
        int start = at;
        while (peek(0) == '@' || peek(0) == '.' || isWordPart(peek(0))) {
            at++;
        }
        add(Kind.VARIABLE, start, "");
    }

    private void wordOrNumber() {
        int start = at;
        skipDigits();
        if (at > start && peek(0) == '.') {
            at++;
            skipDigits();
        }
        int sign = peek(1) == '-' || peek(1) == '+' ? 1 : 0;
        if (at > start && (peek(0) == 'e' || peek(0) == 'E') && isDigit(peek(1 + sign))) {
            at += 1 + sign;
            skipDigits();
        }
        boolean mayBeName = syntax.has(Feature.DIGIT_FIRST_NAMES)
                && isWordPart(peek(0))
                && text.substring(start, at).chars().allMatch(digit -> isDigit((char) digit));
        if (at > start && !mayBeName) {
            add(Kind.NUMBER, start, "");
            return;
        }
        while (isWordPart(peek(0))) {
            at++;
        }
        boolean afterDot = tokens.size() > 1
                && tokens.get(tokens.size() - 1).word().equals(".")
                && tokens.get(tokens.size() - 2).isName();
        if (afterDot || (peek(0) == '.' && !isDigit(peek(1)))) {
            add(Kind.NAME, start, "");
        } else {
            add(Kind.WORD, start, text.substring(start, at).toUpperCase(Locale.ROOT));
        }
    }

    private void symbol(char c) {
        int start = at++;
        if (c == '(' || c == '[' || c == '{') {
            if (open.size() == MAX_DEPTH) {
                throw new UnreadableSqlException("its brackets nest deeper than " + MAX_DEPTH);
            }
            open.push(tokens.size());
            add(Kind.OPEN, start, String.valueOf(c));
        } else if (c == ')' || c == ']' || c == '}') {
            if (open.isEmpty()) {
                throw new UnreadableSqlException("a closing bracket has no partner");
            }
            int index = open.pop();
            SqlToken opening = tokens.get(index);
            tokens.set(index, new SqlToken(Kind.OPEN, opening.start(), opening.end(), opening.word(), tokens.size()));
            add(Kind.CLOSE, start, String.valueOf(c));
        } else {
            if ((peek(0) == '=' && "<>!:".indexOf(c) >= 0) || (peek(0) == c && "|:&".indexOf(c) >= 0)) {
                at++;
            }
            add(Kind.SYMBOL, start, text.substring(start, at));
        }
    }

    private void skipDigits() {
        while (isDigit(peek(0))) {
            at++;
        }
    }

    private void add(Kind kind, int start, String word) {
        tokens.add(new SqlToken(kind, start, at, word, -1));
    }

    private char peek(int ahead) {
        return at + ahead < text.length() ? text.charAt(at + ahead) : '\0';
    }

    private static boolean isDigit(char c) {
        return c >= '0' && c <= '9';
    }

    private boolean isWordPart(char c) {
        if (c >= 128) {
            return !(syntax.has(Feature.UNICODE_SPACES) && Character.isSpaceChar(c));
        }
        return c == '_' || c == '$' || Character.isLetterOrDigit(c);
    }
}
