package dev.tenon.jdbc;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import com.zaxxer.hikari.HikariDataSource;
import dev.tenon.testkit.Database;
import java.sql.Connection;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.MethodSource;

/** Tables that a statement reads without naming them. */
@Tag("slow")
@ParameterizedClass(name = "{0}")
@MethodSource("dev.tenon.jdbc.Target#onePerEngine")
class HiddenReadTest extends ShopSuite {
    private static final String PRICE_A = "UPDATE product SET price = 9 WHERE sku = 'a'";

    @Test
    void aViewOfAViewAndAnAcceptedTriggerReadTheTablesBehindThem() throws Exception {
        sandbox.execute("CREATE VIEW report AS SELECT w.total, r.name FROM wealth w JOIN region r ON r.id = 1");
        assertDependsOnlyOn(CREDIT_BO, PRICE_A, () -> outcome("SELECT total FROM report"));

        String rename = "UPDATE region SET name = 'x' WHERE id = 1";
        if (target == Target.H2) {
            AccountSuite.autoCommit(
                    source,
                    "CREATE TABLE account (id INT PRIMARY KEY, balance INT)",
                    "CREATE TRIGGER named BEFORE UPDATE ON region FOR EACH ROW CALL '" + H2Routines.class.getName()
                            + "'");
            during(PRICE_A, () -> assertThat(commits(() -> outcome(rename))).isFalse());
            return;
        } else if (target.speaksMySql()) {
            AccountSuite.autoCommit(
                    source,
                    "CREATE TRIGGER named BEFORE UPDATE ON region FOR EACH ROW SET NEW.name = (" + ANNS_BALANCE + ")");
        } else {
            AccountSuite.autoCommit(
                    source,
                    "CREATE FUNCTION name_it() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN NEW.name = (" + ANNS_BALANCE
                            + "); RETURN NEW; END'",
                    "CREATE TRIGGER named BEFORE UPDATE ON region FOR EACH ROW EXECUTE FUNCTION name_it()");
        }
        assertDependsOnlyOn(CREDIT_ANN, PRICE_A, () -> outcome(rename));
    }

    @Test
    void aUserWithFewRightsReadsWhatItCannotDescribe() throws Exception {
        assumeTrue(target != Target.H2);
        during(PRICE_A, () -> {});
        String login = sandbox.database().name() + "_reader";
        String user = target.speaksMySql() ? "'" + login + "'@'127.0.0.1'" : login;
        sandbox.execute("CREATE USER " + user, "GRANT SELECT (id, balance) ON customer TO " + user);
        for (String table : List.of("wealth", "region", "tenon_undo", "tenon_resource")) {
            sandbox.execute("GRANT SELECT, INSERT, UPDATE, DELETE ON " + table + " TO " + user);
        }
        if (target == Target.POSTGRESQL) {
            sandbox.execute(
                    "GRANT USAGE ON SCHEMA public TO " + user,
                    "ALTER TABLE region ENABLE ROW LEVEL SECURITY",
                    "CREATE POLICY rich ON region USING (id IN (SELECT id FROM customer WHERE balance > 500))");
        } else {
            sandbox.execute("GRANT SHOW VIEW ON wealth TO " + user);
        }
        Database asUser = sandbox.database().at(sandbox.database().url().replaceFirst("user=\\w+", "user=" + login));
        List<String> queries = new ArrayList<>(List.of(ANNS_BALANCE, "SELECT total FROM wealth"));
        queries.addAll(target == Target.POSTGRESQL ? List.of("SELECT name FROM region") : List.of());

        try (HikariDataSource limitedPool = asUser.pool(2);
                TenonDataSource limited = wrap(limitedPool).build();
                Connection connection = limited.getConnection()) {
            connection.setAutoCommit(false);
            for (String sql : queries) {
                during(
                        CREDIT_ANN,
                        () -> assertThat(commits(() -> AccountSuite.query(connection, sql)))
                                .as(sql)
                                .isFalse());
                connection.commit();
            }
            during(
                    PRICE_A,
                    () -> assertThat(commits(() -> AccountSuite.query(connection, ANNS_BALANCE)))
                            .isTrue());
        }
    }

    @Test
    void aPartitionAnHeirAndADefaultAreRead() throws Exception {
        assumeTrue(target == Target.POSTGRESQL);
        sandbox.execute(
                "CREATE TABLE day (id int PRIMARY KEY, total int) PARTITION BY RANGE (id)",
                "CREATE TABLE early PARTITION OF day FOR VALUES FROM (0) TO (10)",
                "CREATE TABLE vehicle (id int PRIMARY KEY)",
                "CREATE TABLE car (PRIMARY KEY (id)) INHERITS (vehicle)",
                "CREATE FUNCTION anns() RETURNS int LANGUAGE sql AS '" + ANNS_BALANCE + "'",
                "CREATE TABLE audit (id serial PRIMARY KEY, seen int DEFAULT anns())");

        assertDependsOnlyOn(
                "INSERT INTO day VALUES (1, 1)",
                "INSERT INTO day VALUES (2, 1)",
                () -> outcome("SELECT * FROM early WHERE id = 1"));
        assertDependsOnlyOn(
                "INSERT INTO early VALUES (1, 1)", PRICE_A, () -> outcome("SELECT * FROM day WHERE id = 1"));
        sandbox.execute("ALTER TABLE early ADD FOREIGN KEY (total) REFERENCES region");
        during(
                "INSERT INTO day VALUES (1, 3)",
                () -> assertThat(commits(() -> {
                            // This instance has never described the partition.
                            try (TenonDataSource other = wrap(pool).build()) {
                                assertThatThrownBy(
                                                () -> AccountSuite.autoCommit(other, "DELETE FROM region WHERE id = 3"))
                                        .hasMessageContaining("foreign key");
                            }
                        }))
                        .isFalse());
        assertDependsOnlyOn("INSERT INTO car VALUES (1)", PRICE_A, () -> outcome("SELECT * FROM vehicle"));
        assertDependsOnlyOn(CREDIT_ANN, PRICE_A, () -> outcome("INSERT INTO audit DEFAULT VALUES"));
    }

    @Test
    void aRowThatMovesBetweenPartitionsIsReadInBoth() throws Exception {
        assumeTrue(target != Target.H2);
        String table = "CREATE TABLE job (id INT, done INT, PRIMARY KEY (id, done)) PARTITION BY LIST (done)";
        List<String> queries;
        if (target.speaksMySql()) {
            sandbox.execute(table + " (PARTITION todo VALUES IN (0), PARTITION past VALUES IN (1))");
            queries = List.of("SELECT id FROM job PARTITION (todo)", "SELECT id FROM job PARTITION (past)");
        } else {
            sandbox.execute(
                    table,
                    "CREATE TABLE todo PARTITION OF job FOR VALUES IN (0)",
                    "CREATE TABLE past PARTITION OF job FOR VALUES IN (1)");
            queries = List.of("SELECT id FROM todo", "SELECT id FROM past", "SELECT tableoid FROM job");
        }
        sandbox.execute("INSERT INTO job VALUES (1, 0)");
        for (String sql : queries) {
            assertDependsOnlyOn("UPDATE job SET done = 1 WHERE id = 1", PRICE_A, () -> outcome(sql));
        }
    }

    @Test
    void aParametersDefaultAndANameThatTheServerCutsAreRead() throws Exception {
        assumeTrue(target == Target.POSTGRESQL);
        String column = "é".repeat(35);
        sandbox.execute(
                "CREATE FUNCTION anns() RETURNS int LANGUAGE sql AS '" + ANNS_BALANCE + "'",
                "CREATE FUNCTION same(x int DEFAULT anns()) RETURNS int LANGUAGE sql AS 'SELECT x'",
                "CREATE TABLE wordy (id int PRIMARY KEY, " + column + " int)",
                "INSERT INTO wordy VALUES (1, 1)");

        assertDependsOnlyOn(CREDIT_ANN, PRICE_A, () -> outcome("SELECT same()"));
        assertDependsOnlyOn(
                "UPDATE wordy SET " + column + " = 2", PRICE_A, () -> outcome("SELECT \"" + column + "\" FROM wordy"));
    }

    @Test
    void aRelevanceScoreReadsTheOtherRows() throws Exception {
        assumeTrue(target.speaksMySql());
        sandbox.execute(
                "CREATE TABLE page (id INT PRIMARY KEY, body TEXT, FULLTEXT (body))",
                "INSERT INTO page VALUES (1, 'tenon'), (2, 'mortise')");

        assertDependsOnlyOn(
                "UPDATE page SET body = 'tenon' WHERE id = 2",
                PRICE_A,
                () -> outcome("SELECT MATCH (body) AGAINST ('tenon') FROM page WHERE id = 1"));
    }

    @Test
    void aSynonymAndATableThatHidesAnExpressionAreRead() throws Exception {
        assumeTrue(target == Target.H2);
        sandbox.execute("CREATE SYNONYM client FOR customer");
        String hidden = "WITH customer AS (SELECT 0 AS balance) SELECT MAX(balance) FROM customer";

        assertDependsOnlyOn(CREDIT_ANN, PRICE_A, () -> outcome("SELECT balance FROM client"));
        assertThat(outcome(hidden)).containsExactly("100");
        assertDependsOnlyOn(CREDIT_ANN, PRICE_A, () -> outcome(hidden));
    }
}
