package dev.tenon.jdbc.internal.undo.capture;

/** A batch that has run as one write, with the update count of each entry. */
@SuppressWarnings("ArrayRecordComponent") // JDBC hands counts over as an array, and batches are never compared.
public record CapturedBatch(CapturedWrite write, long[] counts) {}
