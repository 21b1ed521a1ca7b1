package dev.tenon.jdbc.internal.sql;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tenon.jdbc.internal.mysql.MySqlSyntax;
import dev.tenon.jdbc.internal.postgres.PostgresSyntax;
import dev.tenon.jdbc.internal.sql.Syntax.Feature;
import dev.tenon.jdbccommon.internal.sql.Parameter;
import java.sql.SQLException;
import java.util.EnumSet;
import java.util.List;
import net.jqwik.api.Arbitraries;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.Provide;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** What the text alone tells, and that nothing in a string or a comment changes it. */
class SqlAnalyzerTest {
    private static final Syntax MYSQL = new Syntax(
            EnumSet.of(
                    Feature.BACKSLASH_ESCAPES,
                    Feature.DOUBLE_QUOTED_STRINGS,
                    Feature.BACKTICKS,
                    Feature.HASH_COMMENTS,
                    Feature.EXECUTABLE_COMMENTS,
                    Feature.DASHES_NEED_SPACE,
                    Feature.ONLY_LINE_FEEDS,
                    Feature.DIGIT_FIRST_NAMES,
                    Feature.MULTI_TABLE_WRITES,
                    Feature.VARIABLES),
            MySqlSyntax.SETTING_WORDS);
    private static final Syntax POSTGRES = new Syntax(
            EnumSet.of(
                    Feature.NESTED_COMMENTS,
                    Feature.DOLLAR_QUOTES,
                    Feature.ESCAPE_STRINGS,
                    Feature.QUESTION_OPERATORS,
                    Feature.IMPLICIT_CALLS,
                    Feature.FOLDS_DOWN),
            PostgresSyntax.SETTING_WORDS);

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '"', textBlock = """
            Read        | SELECT 'DELETE FROM t; FOR UPDATE' FROM t
            Read        | WITH x AS (SELECT 1) SELECT INSERT('a', 1, 1, 'b') FROM x
            Read        | EXPLAIN DELETE FROM t
            LockingRead | (SELECT * FROM t LOCK IN SHARE MODE)
            Modify      | WITH x AS (SELECT 1) DELETE FROM t;
            Insert      | REPLACE t SET a = 1
            Setting     | SET @a = 1, sql_mode = ''
            Control     | /* done */ commit work
            Control     | SET @@session.autocommit := ON
            Refused     | SET @a = 1, autocommit = 1
            Refused     | SET GLOBAL max_connections = 1
            Script      | SELECT 1; DELETE FROM t
            Refused     | SELECT 1 INTO OUTFILE 'x'
            Refused     | /*!50000 DELETE FROM t */
            Refused     | /*!999999 SELECT */ DELETE FROM t
            Refused     | EXPLAIN ANALYZE DELETE FROM t
            Refused     | WITH x AS (DELETE FROM t RETURNING id) SELECT * FROM x
            Refused     | LOAD DATA INFILE 'x' INTO TABLE t
            Refused     | UPDATE t SET a = 'open
            """)
    void sortsStatements(String kind, String sql) {
        assertThat(SqlAnalyzer.analyze(sql, MYSQL, false).getClass().getSimpleName())
                .isEqualTo(kind);
    }

    @ParameterizedTest
    @ValueSource(
            strings = {"id = 1 OR a = 2", "id = 5--1", "id = 1 + 1", "NOT id = 1", "id >= 1", "a BETWEEN 1 AND id = 1"})
    void takesNoWiderFilterForAKey(String filter) {
        assertThat(modify("DELETE FROM t WHERE " + filter, MYSQL).filter().equalities())
                .isEmpty();
    }

    @Test
    void aQueryChangesASettingOnlyByAFunctionOfItsOwnDatabase() {
        String sql = "SELECT SET_CONFIG('search_path', 'other', false)";

        assertThat(SqlAnalyzer.analyze(sql, POSTGRES, false)).isInstanceOf(Plan.Setting.class);
        assertThat(SqlAnalyzer.analyze(sql, MYSQL, false)).isInstanceOf(Plan.Read.class);
    }

    @Test
    void findsAKeyAmongOtherTerms() {
        WhereClause filter = modify("DELETE FROM t WHERE (a BETWEEN 1 AND 2 AND (7 = t.`Id`))", MYSQL)
                .filter();

        assertThat(filter.equalities()).containsOnlyKeys("id");
        assertThat(filter.equalities().get("id").text()).isEqualTo("7");
    }

    @Test
    void aSliceTakesItsOwnParameters() throws SQLException {
        Plan.Modify plan = modify("UPDATE t SET a = ?, b = '?' WHERE doc ?? 'k' AND id = ?", POSTGRES);
        TokenSpan key = plan.filter().equalities().get("id");

        assertThat(plan.filter()
                        .span()
                        .toSql(List.of(Parameter.of(1), Parameter.of(2)))
                        .text())
                .isEqualTo("doc ?? 'k' AND id = ?");
        assertThat(key.token(key.from())
                        .parameter(List.of(Parameter.of(1), Parameter.of(2)))
                        .value())
                .isEqualTo(2);
    }

    @Test
    void listsEveryFunctionAndRelation() {
        ReferencedNames mentions = SqlAnalyzer.analyze(
                        "SELECT s.f (1), COUNT(*) FROM a, (b JOIN c ON g(1)) WHERE x IN (SELECT 1 FROM d)",
                        MYSQL,
                        false)
                .referencedNames();

        assertThat(mentions.calls()).map(QualifiedName::toString).containsExactlyInAnyOrder("s.f", "g");
        assertThat(mentions.relations()).map(QualifiedName::toString).containsExactlyInAnyOrder("a", "b", "c", "d");
    }

    @Property(seed = "1", tries = 500)
    void noTextInAStringOrACommentMovesTheFilter(@ForAll("fragments") String text, @ForAll boolean mySql) {
        String literal = "'" + (mySql ? text.replace("\\", "\\\\") : text).replace("'", "''") + "'";
        String comment = "/* " + text.replace("*", "") + " */ -- " + text.replace("\n", " ") + "\n";

        Plan.Modify plan = modify(
                comment + "UPDATE t SET a = " + literal + comment + "WHERE id = 7" + comment, mySql ? MYSQL : POSTGRES);

        assertThat(plan.assignments())
                .map(assignment -> assignment.value().text())
                .containsExactly(literal);
        assertThat(plan.filter().span().text()).isEqualTo("id = 7");
    }

    @Property(seed = "1", tries = 3000)
    void anyTextGetsAPlanAndOnlyAWriteIsCapturedAsOne(
            @ForAll("verbs") String verb, @ForAll("fragments") String rest, @ForAll boolean mySql) {
        Plan plan = SqlAnalyzer.analyze(verb + " " + rest, mySql ? MYSQL : POSTGRES, true);

        if (verb.equals("SELECT")) {
            assertThat(plan).isNotInstanceOfAny(Plan.Modify.class, Plan.Insert.class);
        } else {
            assertThat(plan)
                    .isInstanceOfAny(Plan.Modify.class, Plan.Insert.class, Plan.Script.class, Plan.Refused.class);
        }
    }

    @Provide
    Arbitrary<String> verbs() {
        return Arbitraries.of(
                "SELECT", "UPDATE", "UPDATE t SET", "DELETE", "DELETE FROM t", "INSERT INTO t", "MERGE INTO t");
    }

    @Provide
    Arbitrary<String> fragments() {
        return Arbitraries.of(
                        "'",
                        "\"",
                        "`",
                        "\\",
                        "--",
                        "#",
                        "/*",
                        "*/",
                        "$$",
                        "?",
                        ";",
                        "(",
                        ")",
                        "()",
                        "(1)",
                        ",",
                        ".",
                        "=",
                        "\n",
                        "t",
                        "1",
                        "WHERE",
                        "SET",
                        "FROM",
                        "JOIN",
                        "USING",
                        "VALUES",
                        "AS",
                        "ON DUPLICATE KEY UPDATE",
                        "LIMIT",
                        "FOR UPDATE",
                        "RETURNING",
                        "WHEN MATCHED THEN UPDATE",
                        "OVERRIDING",
                        "PARTITION",
                        "WITH")
                .list()
                .ofMaxSize(8)
                .map(parts -> String.join(" ", parts));
    }

    private static Plan.Modify modify(String sql, Syntax syntax) {
        return (Plan.Modify) SqlAnalyzer.analyze(sql, syntax, true);
    }
}
