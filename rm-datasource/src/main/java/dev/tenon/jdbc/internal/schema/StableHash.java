package dev.tenon.jdbc.internal.schema;

/** A hash of a sequence of numbers that is the same in every JVM: FNV-1a, with MurmurHash3's final mix. */
public final class StableHash {
    static final long START = 0xcbf29ce484222325L;

    private StableHash() {}

    static long add(long state, int unit) {
        return (state ^ unit) * 0x100000001b3L;
    }

    /** Never {@link ValueHasher#UNKNOWN}. */
    static int finish(long state) {
        long mixed = (state ^ (state >>> 33)) * 0xff51afd7ed558ccdL;
        mixed = (mixed ^ (mixed >>> 33)) * 0xc4ceb9fe1a85ec53L;
        int hash = (int) (mixed ^ (mixed >>> 33));
        return hash == ValueHasher.UNKNOWN ? -1 : hash;
    }

    public static int of(String text) {
        long state = START;
        for (int i = 0; i < text.length(); i++) {
            state = add(state, text.charAt(i));
        }
        return finish(state);
    }
}
