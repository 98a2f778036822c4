CREATE TABLE events (channel text, added int);
