package dev.tenon.jdbc.internal.schema;

import com.google.protobuf.ByteString;

/**
 * Hashes the start of a string, as {@link LetterFolding} spells it. Images are in UTF-8. Only a string is hashed as a
 * value: against anything else, the database may convert the column.
 *
 * @param labels whether the column is an enumeration, in which a string of digits may stand for a position
 */
public record TextHasher(Alphabet alphabet, boolean labels) implements ValueHasher {
    /** The characters whose comparison is known. A string with any other may equal anything. */
    public enum Alphabet {
        /** Strings are equal only if they are the same, apart from padding. */
        ALL,
        /** Those of {@link LetterFolding}. */
        FOLDED,
        /** The ASCII ones among those. */
        ASCII
    }

    public static final TextHasher EXACT = new TextHasher(Alphabet.ALL, false);
    public static final TextHasher FOLDED = new TextHasher(Alphabet.FOLDED, false);

    private static final int PREFIX_CHARS = 200;
    private static final int PREFIX_BYTES = 4 * PREFIX_CHARS;

    /** What bytes that are no UTF-8 are decoded to. */
    private static final char UNDECODED = '\ufffd';

    @Override
    public int ofStored(ByteString image) {
        return hash(
                image.size() <= PREFIX_BYTES
                        ? image.toStringUtf8()
                        : image.substring(0, PREFIX_BYTES).toStringUtf8() + UNDECODED);
    }

    @Override
    public int ofValue(Object value) {
        return value instanceof String text && !(labels && text.chars().noneMatch(Character::isLetter))
                ? hash(text)
                : UNKNOWN;
    }

    private int hash(String text) {
        long state = StableHash.START;
        int length = 0;
        int previous = 0;
        for (int i = 0; i < text.length() && length < PREFIX_CHARS; ) {
            int point = text.codePointAt(i);
            i += Character.charCount(point);
            int letters = alphabet == Alphabet.ASCII && point > 0x7f ? LetterFolding.UNLISTED : LetterFolding.of(point);
            if (letters == LetterFolding.UNLISTED) {
                boolean halfPair = point >= Character.MIN_SURROGATE && point <= Character.MAX_SURROGATE;
                if (alphabet != Alphabet.ALL || halfPair || point == UNDECODED) {
                    return UNKNOWN;
                }
                letters = point;
            }
            for (; letters != 0 && length < PREFIX_CHARS; letters >>>= Character.SIZE) {
                int letter = (char) letters;
                // Collations take a sharp s for one s or for two.
                if (letter != 'S' || previous != 'S') {
                    state = StableHash.add(state, letter);
                    length++;
                }
                previous = letter;
            }
        }
        return StableHash.finish(state);
    }
}
