package dev.tenon.jdbc.internal.schema;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.protobuf.ByteString;
import dev.tenon.jdbc.internal.sql.QualifiedName;
import dev.tenon.proto.internal.Wire;
import java.math.BigDecimal;
import java.time.LocalDate;
import java.util.List;
import java.util.Set;
import java.util.UUID;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class ChangeDescriptionTest {
    private static final TableNames NAMES = new TableNames("jdbc:1", "bank.", "public");
    private static final Table TABLE = table();

    /** Instances of different releases compare these, so none may ever change. */
    @Test
    void hashesStayAsReleased() {
        assertThat(List.of(
                        Column.hashOfName("Balance"),
                        NumberHasher.INTEGER.ofValue(-42),
                        new NumberHasher(2).ofValue(new BigDecimal("9.90")),
                        TextHasher.EXACT.ofValue("José 张三 😀"),
                        SimpleHasher.BOOLEAN.ofValue(true),
                        SimpleHasher.BYTES.ofValue(new byte[] {0, -1}),
                        SimpleHasher.UUID.ofValue(new UUID(1, -1)),
                        SimpleHasher.DATE.ofValue(LocalDate.of(2024, 2, 29)),
                        IntStream.rangeClosed(0, Character.MAX_VALUE)
                                .map(letter -> TextHasher.FOLDED.ofValue(Character.toString(letter)))
                                .reduce(0, (sum, hash) -> 31 * sum + hash)))
                .containsExactly(
                        1218805075,
                        -1194719322,
                        -138373332,
                        -20235814,
                        -534719530,
                        -762615624,
                        1702984842,
                        -30310956,
                        -249597679);
    }

    @Test
    void similarValuesRarelyShareAHash() {
        assertThat(IntStream.range(0, 100_000)
                        .map(n -> TextHasher.FOLDED.ofValue("customer-" + n))
                        .distinct()
                        .count())
                .isGreaterThan(99_990);
    }

    @Test
    void aChangeThatTheHashesMissIsStillListed() {
        List<RowChange> changes = List.of(
                new RowChange(TABLE, row(1, "ann"), row(1, "ANN")), new RowChange(TABLE, row(2, "bo"), row(2, "bo")));

        Wire.TableChanges described = ChangeDescription.of(changes, NAMES, 0).get(0);

        assertThat(described.getTable().getSchema()).isEqualTo("bank.public");
        assertThat(described.getRowsList()).singleElement().satisfies(row -> {
            assertThat(row.getAfterList()).isEqualTo(row.getBeforeList());
            assertThat(row.getChangedList()).containsExactly(Column.hashOfName("HOLDER"));
        });
    }

    @Test
    void aLargeBranchKeepsWhatItsRowsShareAndItsFewOtherRows() {
        List<RowChange> changes = Stream.concat(
                        IntStream.range(0, 100_000)
                                .mapToObj(id ->
                                        new RowChange(TABLE, row(id, "ann"), row(id, id == 99_999 ? "cy" : "bo"))),
                        Stream.of(new RowChange(TABLE, null, row(-1, "di"))))
                .toList();

        List<Wire.TableChanges.Row> rows =
                ChangeDescription.of(changes, NAMES, 0).get(0).getRowsList();

        assertThat(rows).hasSize(200);
        assertThat(rows.get(0).getAfterList()).containsExactly(NumberHasher.INTEGER.ofValue(-1), hash("di"));
        assertThat(rows.subList(1, 200)).allMatch(row -> row.getBeforeList().equals(List.of(0, hash("ann"))));
        assertThat(rows.subList(198, 200)).map(row -> row.getAfter(1)).containsExactly(hash("bo"), 0);
    }

    @Test
    void aParticipantWithManyBranchesEndsByNamingOnlyTheTable() {
        List<RowChange> changes = IntStream.range(0, 50)
                .mapToObj(id -> new RowChange(TABLE, row(id, "ann"), null))
                .toList();
        long bytes = 0;
        Wire.TableChanges last = null;
        for (int branch = 0; branch < 10_000; branch++) {
            last = ChangeDescription.of(changes, NAMES, bytes).get(0);
            bytes += last.getSerializedSize();
        }
        assertThat(bytes).isLessThan(1 << 20);
        assertThat(last)
                .isEqualTo(Wire.TableChanges.newBuilder()
                        .setTable(NAMES.written(TABLE))
                        .build());
    }

    private static int hash(String text) {
        return TextHasher.EXACT.ofValue(text);
    }

    private static RowImage row(int id, String holder) {
        return new RowImage(List.of(ByteString.copyFromUtf8("" + id), ByteString.copyFromUtf8(holder)), List.of());
    }

    private static Table table() {
        QualifiedName name = new QualifiedName("public", "account");
        List<Column> columns = List.of(
                new Column("id", Column.Kind.NUMBER, "", "", "", "", "", Set.of(), NumberHasher.INTEGER),
                new Column("holder", Column.Kind.TEXT, "", "", "", "", "", Set.of(), TextHasher.EXACT));
        return new Table(
                new TableDefinition(
                        name, name, columns, List.of(), List.of(), List.of(), List.of(), "", "", TableCode.NONE, ""),
                column -> column,
                "public");
    }
}
