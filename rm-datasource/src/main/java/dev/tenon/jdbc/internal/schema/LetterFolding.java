package dev.tenon.jdbc.internal.schema;

import java.text.Normalizer;
import java.util.Arrays;

/**
 * Spells characters without what a language-neutral collation may ignore: case, accents, width, the kind of kana and
 * spaces. It lists only characters that have been in Unicode since version 3, and which the tests check against each
 * accepted collation's weights.
 */
final class LetterFolding {
    static final int UNLISTED = -1;

    /** The first and last character of each range. The question mark is left out: a lossy conversion yields it. */
    private static final String RANGES = "\u0000>@~" // ASCII
            + "··ÀňŊžƠơƯưǍǜȘțẠỹ" // Latin
            + "ΆΆΈΊΌΌΎΡΣώЀџҐґ" // Greek, Cyrillic
            + "\u05d0\u05ea\u0627\u0628\u062a\u063a\u0641\u0648\u064a\u064a" // Hebrew, Arabic
            + "\u3000。〈】ぁゔァヶ・ー！＞＠～"; // Kana, and the punctuation of East Asia

    /** What Unicode does not decompose: each character, followed by its spelling. */
    private static final String SPELLINGS = "ßS ÆAE ŒOE ØO ÐD ĐD ĦH ŁL ŦT ĸQ ҐГ ·"
            + " \u05da\u05db \u05dd\u05de \u05df\u05e0 \u05e3\u05e4 \u05e5\u05e6" // Hebrew's final forms
            + " ァア ィイ ゥウ ェエ ォオ ッツ ャヤ ュユ ョヨ ヮワ ヵカ ヶケ";

    private static final int[] FOLDED = new int[Character.MAX_VALUE + 1];

    static {
        Arrays.setAll(FOLDED, point -> isHanOrHangul(point) ? point : UNLISTED);
        for (int i = 0; i < RANGES.length(); i += 2) {
            for (char listed = RANGES.charAt(i); listed <= RANGES.charAt(i + 1); listed++) {
                String letters = spell(listed);
                FOLDED[listed] = 0;
                for (int j = 0; j < letters.length(); j++) {
                    FOLDED[listed] |= letters.charAt(j) << (Character.SIZE * j);
                }
            }
        }
    }

    private LetterFolding() {}

    /** Up to two letters, the first in the low half; zero for a character that does not count. */
    static int of(int codePoint) {
        return codePoint < FOLDED.length ? FOLDED[codePoint] : UNLISTED;
    }

    private static boolean isHanOrHangul(int point) {
        return (point >= 0x3400 && point <= 0x4db5)
                || (point >= 0x4e00 && point <= 0x9fa5)
                || (point >= 0xac00 && point <= 0xd7a3);
    }

    private static String spell(char listed) {
        StringBuilder letters = new StringBuilder();
        String parts = Normalizer.normalize(String.valueOf(listed), Normalizer.Form.NFKD);
        for (int i = 0; i < parts.length(); i++) {
            char part = parts.charAt(i);
            char letter = part >= 'ぁ' && part <= 'ゔ' ? (char) (part + 'ァ' - 'ぁ') : Character.toUpperCase(part);
            if (letter > ' ' && letter != 0x7f && Character.getType(letter) != Character.NON_SPACING_MARK) {
                letters.append(Arrays.stream(SPELLINGS.split(" "))
                        .filter(spelling -> spelling.charAt(0) == letter)
                        .map(spelling -> spelling.substring(1))
                        .findFirst()
                        .orElse(String.valueOf(letter)));
            }
        }
        return letters.toString();
    }
}
