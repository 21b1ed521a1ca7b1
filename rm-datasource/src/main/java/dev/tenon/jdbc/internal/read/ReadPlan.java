package dev.tenon.jdbc.internal.read;

import dev.tenon.proto.internal.Wire;
import java.util.List;

/**
 * What one SQL string reads, given the catalogue. It does not change once it is made, so connections share it.
 *
 * @param wholeTables those that it reads in ways that its text does not show
 * @param joinKeys the uses that the rows of its result can narrow
 * @param resultColumns how many columns the result must have for those keys to be in their places; 0 if any number will do
 */
record ReadPlan(
        List<TableUse> uses,
        List<Wire.TableName> wholeTables,
        List<JoinKey> joinKeys,
        int resultColumns,
        List<WrittenTable> written) {
    static final ReadPlan NOTHING = new ReadPlan(List.of(), List.of(), List.of(), 0, List.of());

    boolean hasUnlockedReads() {
        return !wholeTables.isEmpty() || uses.stream().anyMatch(use -> !use.isLocked);
    }
}
