package dev.tenon.jdbc.internal.sql;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tenon.jdbc.internal.Dialects;
import dev.tenon.jdbc.internal.sql.SqlToken.Kind;
import dev.tenon.jdbc.internal.sql.Syntax.Feature;
import java.util.ArrayList;
import java.util.List;
import net.jqwik.api.Arbitraries;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.Provide;

class LexerPropertiesTest {
    private static final String[] AWKWARD = {
        "'", "\"", "`", "\\", "--", "#", "//", "/*", "*/", "/*!", "*", "/", "$$", "$a$", "E", "?", "@", ";", "(", ")",
        ".", "1", "e", " ", "\n", "\r", "\0", "\u00a0", "é", "DELETE"
    };
    private static final String[] CLAUSES = ("SELECT|INSERT INTO t|REPLACE|MERGE INTO t|UPDATE t|DELETE|WITH w AS|SET"
                    + "|FROM|t|s.t|a|a = ?|a = 1|(a, b)|(?, DEFAULT)|(SELECT 1)|()|VALUES|WHERE|AND|IN|ORDER BY|LIMIT|AS"
                    + "|JOIN|USING|ON|FOR UPDATE|OF|ON CONFLICT|DO UPDATE|ON DUPLICATE KEY UPDATE|RETURNING|KEY|LEFT JOIN|UNION|OR|,|=|;|.")
            .split("\\|", -1);

    @Property(seed = "1")
    void nothingInAStringOrANameIsTakenForCode(@ForAll("awkward") String content, @ForAll("syntaxes") Syntax syntax) {
        String escaped = content.replace("\\", "\\\\");
        String plain = syntax.has(Feature.BACKSLASH_ESCAPES) ? escaped : content;
        assertOneToken(quote("'", plain), Kind.STRING, syntax);
        if (syntax.has(Feature.DOUBLE_QUOTED_STRINGS)) {
            assertOneToken(quote("\"", plain), Kind.STRING, syntax);
        } else {
            assertOneToken(quote("\"", content), Kind.QUOTED_NAME, syntax);
        }
        if (syntax.has(Feature.BACKTICKS)) {
            assertOneToken(quote("`", content), Kind.QUOTED_NAME, syntax);
        }
        if (syntax.has(Feature.ESCAPE_STRINGS)) {
            assertOneToken("E'" + escaped.replace("'", "\\'") + "'", Kind.STRING, syntax);
        }
        if (syntax.has(Feature.DOLLAR_QUOTES)) {
            assertOneToken("$tag$" + content + "$tag$", Kind.STRING, syntax);
        }
    }

    @Property(seed = "2")
    void commentsChangeNoToken(
            @ForAll("statements") List<String> clauses,
            @ForAll("awkward") String remark,
            @ForAll("syntaxes") Syntax syntax) {
        String line = remark.replaceAll("[\r\n]", "");
        String block = "/* " + remark.replace("/", "") + " */";
        List<String> comments = new ArrayList<>(List.of("\n\n\n", "-- " + line + "\n", block));
        if (syntax.has(Feature.HASH_COMMENTS)) {
            comments.add("#" + line + "\n");
        }
        if (syntax.has(Feature.SLASH_COMMENTS)) {
            comments.add("//" + line + "\n");
        }
        if (syntax.has(Feature.NESTED_COMMENTS)) {
            comments.add("/* " + block + " DELETE */");
        }
        for (String comment : comments) {
            assertThat(texts(String.join(comment, clauses), syntax))
                    .isEqualTo(texts(String.join(" ", clauses), syntax));
        }
    }

    @Property(seed = "3", tries = 3000)
    void anyTextGivesSoundTokensOrIsRefused(
            @ForAll("awkward") String text, @ForAll("syntaxes") Syntax syntax, @ForAll boolean prepared) {
        LexerFuzzTarget.check(text, syntax, prepared);
    }

    @Property(seed = "4", tries = 5000)
    void clausesInAnyOrderGetAPlan(
            @ForAll("statements") List<String> clauses, @ForAll("syntaxes") Syntax syntax, @ForAll boolean prepared) {
        for (String verb : List.of("", "SELECT ", "INSERT INTO t ", "UPDATE t ", "DELETE FROM t ", "MERGE INTO t ")) {
            LexerFuzzTarget.check(verb + String.join(" ", clauses), syntax, prepared);
        }
    }

    @Provide
    Arbitrary<String> awkward() {
        return Arbitraries.of(AWKWARD).list().ofMaxSize(12).map(pieces -> String.join("", pieces));
    }

    @Provide
    Arbitrary<List<String>> statements() {
        return Arbitraries.of(CLAUSES).list().ofMaxSize(10);
    }

    @Provide
    Arbitrary<Syntax> syntaxes() {
        return Arbitraries.subsetOf(Feature.values()).map(features -> new Syntax(features, Dialects.SETTING_WORDS));
    }

    private static String quote(String quote, String content) {
        return quote + content.replace(quote, quote + quote) + quote;
    }

    private static void assertOneToken(String literal, Kind kind, Syntax syntax) {
        String sql = "SELECT " + literal + " , ?";
        assertThat(texts(sql, syntax)).containsExactly("SELECT", literal, ",", "?");
        List<SqlToken> tokens = Lexer.read(sql, syntax, true).tokens();
        assertThat(tokens.get(1).kind()).isEqualTo(kind);
        assertThat(tokens.get(3).link()).as("the parameter's number").isZero();
    }

    private static List<String> texts(String sql, Syntax syntax) {
        return Lexer.read(sql, syntax, true).tokens().stream()
                .map(token -> sql.substring(token.start(), token.end()))
                .toList();
    }
}
