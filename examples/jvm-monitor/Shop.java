import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;

/** Something to watch: two threads take orders, spend most of their time in checkFraud, and leave garbage. */
public final class Shop {
    private static final byte[][] receipts = new byte[200][];
    private static volatile long result;

    private Shop() {}

    public static void main(String[] args) {
        var pool = Executors.newScheduledThreadPool(2);
        pool.scheduleWithFixedDelay(Shop::checkOut, 0, 15, TimeUnit.MILLISECONDS);
        pool.scheduleWithFixedDelay(Shop::browse, 0, 15, TimeUnit.MILLISECONDS);
        System.out.println("open");
    }

    private static void browse() {
        result = search(result);
    }

    private static void checkOut() {
        result = checkFraud(result);
        receipts[Math.floorMod(result, receipts.length)] = new byte[32 << 10];
    }

    private static long search(long seed) {
        for (int i = 0; i < 400_000; i++) {
            seed = seed * 31 + (seed >>> 7) + i;
        }
        return seed;
    }

    private static long checkFraud(long seed) {
        for (int i = 0; i < 6_000_000; i++) {
            seed = seed * 37 + (seed >>> 11) + i;
        }
        return seed;
    }
}
