package dev.tenon.jdbc;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.tenon.client.ReadConflictException;
import dev.tenon.client.Tenon;
import dev.tenon.proto.internal.Wire;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import javax.sql.DataSource;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.MethodSource;

/** However much is read, the client keeps little of it, and loses no conflict. */
@Tag("slow")
@ParameterizedClass(name = "{0}")
@MethodSource("dev.tenon.jdbc.Target#one")
class LargeReadTest extends AccountSuite {
    private RequestTap tap;
    private Tenon tapped;
    private DataSource reader;

    @BeforeEach
    void tapAReader() throws Exception {
        tap = closeLater(new RequestTap(cluster.coordinator().port()));
        tapped = closeLater(Cluster.connect(tap.address()));
        reader = closeLater(TenonDataSource.wrap(tapped, name, pool));
    }

    @Test
    void aJoinOfAMillionRowsIsAFewHundredReads() throws Exception {
        given(
                "CREATE TABLE number (id INT PRIMARY KEY, next INT)",
                IntStream.range(0, 1000)
                        .mapToObj(i -> "(" + i + ", " + i + ")")
                        .collect(Collectors.joining(", ", "INSERT INTO number VALUES ", "")));

        assertLosesTo("UPDATE number SET next = 0 WHERE id = 999", connection -> {
            connection.setAutoCommit(false);
            try (Statement statement = connection.createStatement()) {
                statement.setFetchSize(10_000);
                ResultSet rows = statement.executeQuery(
                        "SELECT b.id, b.next FROM (SELECT id FROM account WHERE id = 1) one"
                                + " CROSS JOIN number a LEFT JOIN number b ON b.id = a.id CROSS JOIN (SELECT id FROM number) many");
                int count = 0;
                while (rows.next()) {
                    count++;
                }
                assertThat(count).isEqualTo(1_000_000);
            }
            connection.commit();
        });

        assertThat(tap.requests.stream().mapToInt(LargeReadTest::reads).sum()).isBetween(300, 700);
    }

    @Test
    void aHundredThousandQueriesGoToTheCoordinatorAsTheyRun() throws Exception {
        assertLosesTo(ADD_ONE, connection -> {
            try (PreparedStatement query = connection.prepareStatement("SELECT balance FROM account WHERE id = ?")) {
                for (int id = 100_000; id > 0; id--) {
                    query.setInt(1, id);
                    query.executeQuery().close();
                }
            }
        });

        assertThat(tap.requests).hasSizeGreaterThan(10).allMatch(request -> request.getSerializedSize() < 1 << 20);
    }

    private interface Work {
        void run(Connection connection) throws SQLException;
    }

    private void assertLosesTo(String write, Work work) throws Exception {
        Actor writer = holding(write);
        assertThatThrownBy(() -> tapped.run(() -> {
                    try (Connection connection = reader.getConnection()) {
                        work.run(connection);
                    }
                    writer.rollBack();
                }))
                .hasCauseInstanceOf(ReadConflictException.class);
    }

    private static int reads(Wire.Request request) {
        return request.getEnlist().getReadsCount()
                + request.getCommit().getClosing().getReadsCount();
    }
}
