"""From located lines to their text: crops, the way up, recognition and confidence."""
