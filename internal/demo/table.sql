CREATE TABLE orders (
  id          bigint PRIMARY KEY,
  rev         int,
  placed_at   timestamptz,
  city        text,
  category    text,
  customer    int,
  status      text,
  cents       int,
  checkout_ms int
) WITH (version_column = 'rev', time_column = 'placed_at', retention = '8 days');

COMMENT ON TABLE orders IS 'Made-up orders that keep arriving and changing';
COMMENT ON COLUMN orders.rev IS 'Rises with each change. A write with a lower one is skipped';
COMMENT ON COLUMN orders.status IS 'placed, then shipped, then delivered or refunded';
COMMENT ON COLUMN orders.checkout_ms IS 'How long the payment took';
